// All that a checkpoint holds, live: the apps, and each chain's position and outbox. It changes only by applying
// journal records, so recovery is the same code as running. For one thread at a time.
#pragma once

#include "chains/correlator/dead_letters.hpp"
#include "chains/correlator/event_map.hpp"
#include "core/state/folder.hpp"
#include "core/state/outbox.hpp"

namespace catena::chains {

class Correlator {
 public:
  struct ChainState {
    state::SavedChain saved;  // with no outbox
    std::shared_ptr<state::Outbox> outbox;
  };

  /// Outboxes overflow into `folder`, if there is one.
  Correlator(const state::Folder* folder, DeadLetters& dead_letters) : folder_(folder), dead_letters_(dead_letters) {}

  /// Loads the checkpoint, and applies the journal in `source` under the apps and chains saved with it.
  state::LogTail recover(const state::Checkpoint& checkpoint, const state::Folder& source);

  /// Moves the state of the present apps into `apps`, changing nothing here. Throws Mistakes for a conflict.
  std::vector<state::Change> hand_over(Apps& apps, const std::vector<std::string>& resets);
  /// Goes on with these apps and chains. What a chain that is gone had not delivered becomes dead letters.
  void install(Apps apps, const std::vector<state::ChainProfile>& chains);
  /// For each chain, the one that it continues: that with the same source, or else the same id; or nullptr.
  std::vector<const ChainState*> predecessors(const std::vector<state::ChainProfile>& chains) const;
  std::shared_ptr<state::Outbox> outbox(std::string_view chain) const;
  /// Returns how many there were.
  size_t dead_letter_undelivered(std::string_view cause);

  /// Starts a record, which is a tick of the clock until events are added by EventMapper.
  static void start_record(Buffer& record, Time now, std::string_view chain = {}, std::string_view position = {});
  void apply(std::string_view record);

  state::Checkpoint capture();

  Apps& apps() { return apps_; }
  EventMapper& mapper() { return *mapper_; }
  /// A chain whose outbox is full, or nothing.
  std::string_view congested_chain() const;

 private:
  ChainState new_chain();
  void set_aside(ChainState chain, std::map<std::string, ChainState, std::less<>>& among) const;
  void connect();
  void subscribe(App& app, const query::Stream& stream, std::string_view channel, state::Outbox& outbox);
  std::shared_ptr<state::Outbox> make_outbox(const state::SavedChain& chain);
  size_t dead_letter_outbox(const ChainState& chain, std::string_view cause);

  const state::Folder* folder_;
  DeadLetters& dead_letters_;
  std::atomic<int> full_outboxes_ = 0;
  std::map<std::string, ChainState, std::less<>> chains_;
  Apps apps_;
  std::unique_ptr<EventMapper> mapper_;
  OwnedArena arena_;
  Buffer entry_;
};

}  // namespace catena::chains
