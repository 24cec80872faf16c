// All that a checkpoint holds, live: the apps, and each chain's position and outbox. It changes only by applying
// journal records, so recovery is the same code as running. For one thread at a time.
#pragma once

#include "chains/correlator/dispatcher.hpp"
#include "chains/correlator/threads.hpp"
#include "core/state/folder.hpp"

namespace catena::chains {

class Forwarder;
class Relay;

class Correlator {
 public:
  /// Outboxes overflow into `folder`, if there is one.
  Correlator(const state::Folder* folder, DeadLetters& dead_letters, Threads& threads);
  ~Correlator();

  /// Asked while a database is away; see engine::Occasion.
  std::function<bool(bool has_ever_answered)> gives_up = std::logical_not();

  /// Loads the checkpoint, and applies the journal in `source` under the apps and chains saved with it. If that is
  /// this correlator's own folder, it also commits what the databases still lack, reaching them as `successors` do.
  state::LogTail recover(const state::Checkpoint& checkpoint, const state::Folder& source, Apps* successors = nullptr);

  /// Goes on with `apps`, which have been restored, and applies the whole of a journal. No database is asked.
  void replay(Apps apps, std::span<const std::string_view> journal);

  /// Connects to their databases, which from then on know this state folder by its identity.
  void open_databases(Apps& apps) const;
  /// Moves the state of the present apps into `apps`, changing nothing here. Throws Mistakes for a conflict.
  std::vector<state::Change> hand_over(Apps& apps, const std::vector<std::string>& resets);
  /// Goes on with these apps and chains. What a chain that is gone had not delivered becomes dead letters.
  void install(Apps apps, const std::vector<state::ChainProfile>& chains);
  /// For each chain, the one that it continues: that with the same source, or else the same id; or nullptr.
  std::vector<const ChainState*> predecessors(const std::vector<state::ChainProfile>& chains) const;
  std::shared_ptr<state::Outbox> outbox(std::string_view chain) const;
  std::shared_ptr<state::Spool> spool(std::string_view chain);
  /// Queues a message for output outside the journal, from any thread. It joins the chain at `stage`, or at the top.
  using Post = std::function<void(const Message&, std::string_view stage)>;
  /// In a cluster, what is posted goes by way of `forwarder`.
  Post post_to(const std::string& chain, Forwarder* forwarder) const;
  /// From now on dead letters are also posted to the chains that take `channel`, unless that is empty.
  void copy_dead_letters_to(const std::string& channel, Forwarder* forwarder);
  /// Returns how many there were.
  size_t dead_letter_undelivered(std::string_view cause);

  /// Starts a record, which is a tick of the clock until messages are added.
  void start_record(Buffer& record, Time now, std::string_view chain = {}, std::string_view position = {}) const;
  /// Rejects what does not fit, and leaves in the batch what does.
  void add_to_record(Buffer& record, Batch& batch, const HostOptions& options);
  /// Adds a step of its clock for each app that plays back, and has been idle until `now`.
  void add_idling(Buffer& record, Time now) const;
  /// Adds an on-demand query, which may change a table, to a record.
  void add_query(Buffer& record, size_t app, std::string_view text) const;
  void apply(std::string_view record);
  /// Hears the rows of the query that is being applied, or what it threw.
  struct Asker {
    std::function<void(const Schema&, const Events&)> on_rows;
    std::exception_ptr failure;
  };
  Asker* asker = nullptr;

  state::Checkpoint capture();

  Apps& apps() { return apps_; }
  const ChainStates& chains() const { return chains_; }
  uint64_t identity() const { return identity_; }
  /// A chain whose outbox is full, or nothing. A response never waits for a chain that is itself waiting for
  /// responses, or the two could deadlock; its room was taken when its request was queued.
  std::string_view congested_chain(bool for_response) const;

 private:
  ChainState new_chain();
  void forget_long_gone(ChainStates& chains, Time now);
  void connect();
  void apply_splits(Decoder& in);
  void apply_run(Decoder& in, Time now);
  void ask(parallel::ParallelApp& app, std::string_view text) const;
  void send(size_t app, size_t stream, Events events, const Time* clock, uint64_t hops, Time now);
  void relay(Time now);
  std::shared_ptr<state::Outbox> make_outbox(const state::SavedChain& chain);
  std::shared_ptr<state::Spool> spool_of(ChainState& chain) const;
  size_t dead_letter_outbox(const ChainState& chain, std::string_view cause);
  void dead_letter_spool(ChainState& chain, std::string_view cause);

  const state::Folder* folder_;
  DeadLetters& dead_letters_;
  Threads& threads_;
  std::atomic<int> full_outboxes_ = 0;
  ChainStates chains_;
  Apps apps_;
  std::unique_ptr<EventMapper> mapper_;
  OwnedArena arena_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::unique_ptr<Relay> relay_;
  uint64_t identity_;
};

}  // namespace catena::chains
