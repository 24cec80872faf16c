// Admits every batch and every tick of the clock, one at a time: journals it, then applies it. Safe from any thread.
#pragma once

#include "chains/correlator/forwarder.hpp"
#include "chains/correlator/live_clock.hpp"
#include "chains/runtime/host_batch.hpp"
#include "chains/runtime/supervisor.hpp"
#include "core/state/journal.hpp"
#include "core/support/deadline.hpp"

namespace catena::chains {

class Sequencer {
 public:
  /// Recovers from `folder`, if there is one. Admits nothing until resume().
  Sequencer(const state::Folder* folder, DeadLetters& dead_letters, Supervisor& supervisor, Threads& threads,
            Apps* successors);
  Sequencer(const Sequencer&) = delete;
  ~Sequencer();

  /// Waits while nothing can be taken in. A batch that is not admitted is left to be retried.
  void admit(Batch batch, std::string_view chain, const HostOptions& options);
  /// Runs an on-demand query as an input like any other, and returns once what it has changed is safe. `app` may be
  /// empty if there is only one. Throws Mistakes if it is bad or fails, and an Error if it cannot be admitted.
  void ask(std::string_view app, std::string_view query, std::function<void(const Schema&, const Events&)> on_rows);
  /// Intake has been held up for seconds. Never waits.
  bool is_congested();
  /// Likewise, by a database. All else that needs the correlator then waits too.
  bool awaits_database() const;
  /// Whether admit() would be likely to return at once.
  bool has_room();

  /// Makes this the intake of a cluster's node, whose own correlator has chains but no apps. Before resume().
  void forward_to(Forwarder& forwarder) { forwarder_ = &forwarder; }
  Forwarder* forwarder() const { return forwarder_; }
  /// For the forwarder: keeps the position of a batch that is safe elsewhere, and tells its source.
  void note_forwarded(const HostBatch& batch, std::string_view chain);

  /// While this is on, full outboxes hold nothing back, so that chains that are closing can drain.
  void set_draining(bool is_draining);
  void pause();
  void resume();
  /// Calls `work(correlator)` with nothing else running.
  template <class Work>
  decltype(auto) with_correlator(Work&& work) {
    const std::lock_guard lock(mutex_);
    return work(correlator_);
  }
  /// While paused. The journal's records mean something else from here on, so none is taken before a checkpoint.
  void install(Apps apps, const std::vector<state::ChainProfile>& chains);
  bool ended_abruptly() const { return ended_abruptly_; }

  /// Holds events up only while state is copied in memory. Throws if the checkpoint cannot be written.
  void checkpoint(bool is_final = false);
  enum class Need { none, routine, urgent };
  /// Waits, for `patience` at most, until a checkpoint is urgent. Gives nothing once the sequencer is closed.
  std::optional<Need> await_need(std::chrono::steady_clock::duration patience);

  /// Stops the clock, and admits nothing more.
  void close();
  /// Tells the senders who are still waiting how they stand.
  void close_journal();

 private:
  bool wait_for_room(std::unique_lock<std::mutex>& lock, const HostBatch& batch);
  bool look_for_room(bool for_response);
  std::string obstacle(bool for_response);
  void forward(Buffer parcel, Batch batch, std::string_view chain, std::unique_lock<std::mutex>& lock);
  void send_receipt(const HostBatch& batch);
  bool commit_record();
  void apply_with_databases();
  void run_clock();
  void stir_apps(Time now);
  uint64_t journal_size() const { return journal_ ? journal_->end() - journal_start_ : 0; }
  Need need() const;

  const state::Folder* const folder_;
  DeadLetters& dead_letters_;
  Supervisor& supervisor_;
  Forwarder* forwarder_ = nullptr;

  std::mutex mutex_;
  Correlator correlator_;
  std::unique_ptr<state::Journal> journal_;
  LiveClock clock_;
  Buffer record_;
  bool ended_abruptly_ = false;

  std::condition_variable room_changed_, timers_changed_, need_changed_;
  bool is_paused_ = true, is_draining_ = false, is_closed_ = false;
  bool is_broken_ = false;  // a record was applied only in part, so the last checkpoint and the journal must stand
  bool has_gap_ = false;    // a batch that cannot be retried was turned away, so none after it may enter
  std::optional<std::chrono::steady_clock::time_point> blocked_since_;
  log::Outage congestion_;
  std::atomic<bool> is_congested_ = false;
  Deadline deadline_;  // for the databases
  Time alarm_ = never;

  std::mutex checkpoint_mutex_;
  uint64_t journal_start_ = 0, checkpoint_size_ = 0;
  bool has_undelivered_ = false;  // in the last checkpoint
  std::thread clock_thread_;
};

}  // namespace catena::chains
