#include "chains/correlator/sequencer.hpp"

#include <fmt/ranges.h>
#include <pthread.h>

#include "chains/correlator/journal_replayer.hpp"
#include "chains/correlator/receipt.hpp"

namespace catena::chains {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr uint64_t journal_worth_a_checkpoint = uint64_t{64} << 20;
constexpr uint64_t journal_limit = uint64_t{1} << 30;
constexpr auto patience_of_senders = 2s;

// A std::timed_mutex would need slower condition variables.
bool lock_within_a_moment(std::mutex& mutex) {
  const std::chrono::nanoseconds end = (std::chrono::system_clock::now() + 50ms).time_since_epoch();
  const timespec deadline{end / 1s, (end % 1s).count()};
  return ::pthread_mutex_timedlock(mutex.native_handle(), &deadline) == 0;
}

}  // namespace

Sequencer::Sequencer(const state::Folder* folder, DeadLetters& dead_letters, Supervisor& supervisor, Threads& threads,
                     Apps* successors)
    : folder_(folder),
      dead_letters_(dead_letters),
      supervisor_(supervisor),
      correlator_(folder, dead_letters, threads) {
  correlator_.gives_up = [&supervisor](bool has_ever_answered) {
    return supervisor.is_stopping() || (supervisor.is_impatient && !has_ever_answered);
  };
  if (folder) {
    if (const std::optional<state::Checkpoint> saved = folder->load()) {
      const state::LogTail tail = correlator_.recover(*saved, *folder, successors);
      ended_abruptly_ = !saved->is_final;
      journal_start_ = tail.end;
      if (ended_abruptly_)
        log::info("recovered from {}, with {} bytes of journal", folder->path(), tail.end - saved->journal_start);
      if (tail.is_torn) log::warn("the journal ended in a torn record, which was cut off");
    }
    journal_ = std::make_unique<state::Journal>(folder->journal(), journal_start_, [this](std::string_view cause) {
      log::error("nothing is acknowledged until the state can be saved: {}", cause);
      need_changed_.notify_all();
    });
  }
  clock_ = LiveClock(correlator_.apps().now());
  clock_thread_ = std::thread([this] { supervisor_.guard([this] { run_clock(); }); });
}

Sequencer::~Sequencer() {
  close();
  close_journal();
}

void Sequencer::admit(Batch batch, std::string_view chain, const HostOptions& options) {
  HostBatch& state = HostBatch::of(batch);
  std::unique_lock lock(mutex_);
  while (wait_for_room(lock, state)) {
    if (forwarder_) {
      record_ = forwarder_->prepare(batch, chain, options, correlator_);
    } else {
      correlator_.start_record(record_, clock_.now(), chain, state.position);
      correlator_.add_to_record(record_, batch, options);
    }
    state.report_rejections(chain, host_plugins()[options.sort].name, true, dead_letters_);
    state.mark_entered(dead_letters_);
    // Dead letters come first: once the record is written, their source will not be read again.
    if (!dead_letters_.save()) continue;
    const bool changes_nothing = batch.size() == 0 && state.position.empty();
    if (!changes_nothing && forwarder_) return forward(std::move(record_), std::move(batch), chain, lock);
    if (!changes_nothing && !commit_record()) continue;
    if (is_broken_) return void(state.fate = HostBatch::Fate::unknown);  // the next run may find its record
    if (state.committer) send_receipt(state);
    if (journal_ && state.has_tags && !changes_nothing) return journal_->await_sync(HostBatch::of(batch.detach()));
    state.fate = HostBatch::Fate::safe;
    return;
  }
  has_gap_ |= !state.position.empty();
}

void Sequencer::ask(std::string_view app, std::string_view query,
                    std::function<void(const Schema&, const Events&)> on_rows) {
  const std::lock_guard lock(mutex_);
  if (forwarder_) throw Mistakes({}, "a cluster takes no on-demand queries");
  std::vector<std::string> names;
  for (const Apps::Entry& entry : correlator_.apps().entries) names.push_back(entry.source.name);
  const auto name = app.empty() && names.size() == 1 ? names.begin() : std::ranges::find(names, app);
  if (name == names.end()) throw Mistakes({}, fmt::format("name one of the apps: {}", fmt::join(names, ", ")));
  Correlator::Asker asker{std::move(on_rows), nullptr};
  correlator_.start_record(record_, clock_.now());
  correlator_.add_query(record_, name - names.begin(), query);
  correlator_.asker = &asker;
  bool has_entered = false;
  supervisor_.guard([&] { has_entered = !is_closed_ && !is_paused_ && commit_record(); });
  correlator_.asker = nullptr;
  if (!has_entered) throw Error("nothing is being taken in just now");
  if (journal_) journal_->sync_ahead();
  if (is_broken_ || (journal_ && journal_->is_suspended()))
    throw Error("the query has run, but the state cannot be saved");
  try {
    if (asker.failure) std::rethrow_exception(asker.failure);
  } catch (const Error& error) {
    throw Mistakes({}, error.what());
  }
}

void Sequencer::forward(Buffer parcel, Batch batch, std::string_view chain, std::unique_lock<std::mutex>& lock) {
  const bool is_response = HostBatch::of(batch).is_response;
  forwarder_->forward(std::move(parcel), std::move(batch), chain);
  lock.unlock();
  if (is_response) forwarder_->flush();  // since its request is confirmed next
}

void Sequencer::note_forwarded(const HostBatch& batch, std::string_view chain) {
  const std::lock_guard lock(mutex_);
  correlator_.start_record(record_, clock_.now(), chain, batch.position);
  if (commit_record() && batch.committer) send_receipt(batch);
}

void Sequencer::send_receipt(const HostBatch& batch) {
  const ChainStates& chains = correlator_.chains();
  auto* const receipt = new Receipt(*batch.committer, batch.position, journal_ ? 1 : chains.size());
  if (journal_) return journal_->await_sync(*receipt, false);
  for (const auto& [id, chain] : chains) chain.outbox->await_delivery(*receipt);
}

bool Sequencer::commit_record() {
  if (journal_ && !journal_->append(record_.view())) return false;
  if (!correlator_.apps().databases->is_empty()) {
    deadline_.set(patience_of_senders);
    apply_with_databases();
    deadline_.lift();
    if (is_broken_) return true;
  } else {
    correlator_.apply(record_.view());
    dead_letters_.save();
  }
  if (correlator_.apps().next_timer() < alarm_) timers_changed_.notify_one();
  if (need() == Need::urgent) need_changed_.notify_all();
  return true;
}

// Outputs leave, and writes are committed, only once the journal is sure to lead to them again.
void Sequencer::apply_with_databases() {
  engine::Databases& databases = *correlator_.apps().databases;
  if (journal_) databases.occasion().mark.position = static_cast<int64_t>(journal_->end());
  const auto hold_outputs = [&](bool holds) {
    for (const auto& [id, chain] : correlator_.chains()) chain.outbox->hold(holds && journal_);
  };
  try {
    hold_outputs(true);
    correlator_.apply(record_.view());
    const bool has_changes = databases.send();
    dead_letters_.save();
    databases.tape().finish(has_changes);
    if (journal_ && has_changes) journal_->sync_ahead();
    if (journal_ && has_changes && journal_->is_suspended())
      throw Error("no database is written while the journal fails");
    hold_outputs(false);
    databases.commit();
  } catch (const Error& error) {
    is_closed_ = is_broken_ = true;
    supervisor_.abort(error.what());
  }
}

std::string Sequencer::obstacle(bool for_response) {
  if (journal_ && journal_->is_suspended()) return "the state cannot be saved";
  if (journal_size() >= journal_limit)
    return "the journal has reached its limit of 1 GiB, and no checkpoint has succeeded";
  if (!dead_letters_.save()) {
    if (supervisor_.is_impatient) supervisor_.abort("dead letters cannot be kept");
    return "dead letters cannot be kept";
  }
  if (forwarder_) return std::string(is_draining_ ? "" : forwarder_->obstacle());
  const std::string_view congested = is_draining_ ? "" : correlator_.congested_chain(for_response);
  return congested.empty() ? "" : fmt::format("the output queue of '{}' is full", congested);
}

bool Sequencer::look_for_room(bool for_response) {
  const std::string cause = obstacle(for_response);
  if (for_response) return cause.empty();
  if (cause.empty()) {
    blocked_since_.reset();
    congestion_.end("intake has resumed");
    is_congested_ = false;
    return true;
  }
  blocked_since_ = blocked_since_.value_or(Clock::now());
  if (Clock::now() - *blocked_since_ >= patience_of_senders) congestion_.begin("intake has stopped: " + cause);
  is_congested_ = congestion_.ongoing();
  return false;
}

bool Sequencer::is_congested() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && !is_paused_) look_for_room(false);
  return is_congested_ || awaits_database();
}

bool Sequencer::awaits_database() const { return deadline_.has_passed(); }

bool Sequencer::has_room() {
  // Whoever has the lock may keep it for as long as a database is away.
  for (bool is_locked = mutex_.try_lock(); !is_locked; is_locked = lock_within_a_moment(mutex_)) {
    if (awaits_database()) return false;
  }
  const std::lock_guard lock(mutex_, std::adopt_lock);
  return is_paused_ || look_for_room(false);
}

bool Sequencer::wait_for_room(std::unique_lock<std::mutex>& lock, const HostBatch& batch) {
  for (; !is_closed_ && (batch.position.empty() || !has_gap_); room_changed_.wait_for(lock, 2ms)) {
    if (!is_paused_ && look_for_room(batch.is_response)) return true;
    if (is_draining_ && supervisor_.is_stopping()) return false;
    if (!is_paused_ && batch.has_tags && congestion_.ongoing()) return false;
  }
  return false;
}

void Sequencer::run_clock() {
  std::unique_lock lock(mutex_);
  while (!is_closed_) {
    const Time now = clock_.now();
    alarm_ = is_paused_ ? never : correlator_.apps().next_timer();
    if (alarm_ > now) {
      timers_changed_.wait_for(lock, std::chrono::milliseconds(std::min<Time>(alarm_ - now, 1000)));
      continue;
    }
    correlator_.start_record(record_, now);
    // An app is not idle while its events are being held back.
    obstacle(false).empty() ? correlator_.add_idling(record_, now) : stir_apps(now);
    if (!commit_record()) timers_changed_.wait_for(lock, 20ms);
  }
}

void Sequencer::stir_apps(Time now) {
  for (Apps::Entry& entry : correlator_.apps().entries) entry.stirred_at = now;
}

void Sequencer::set_draining(bool is_draining) {
  const std::lock_guard lock(mutex_);
  is_draining_ = is_draining;
}

void Sequencer::pause() {
  const std::lock_guard lock(mutex_);
  is_paused_ = true;
}

void Sequencer::resume() {
  const std::lock_guard lock(mutex_);
  is_paused_ = is_draining_ = false;
  stir_apps(clock_.now());
  room_changed_.notify_all();
  timers_changed_.notify_one();
}

void Sequencer::install(Apps apps, const std::vector<state::ChainProfile>& chains) {
  const std::scoped_lock lock(checkpoint_mutex_, mutex_);
  if (journal_) journal_->suspend();
  if (journal_) record_tape(*apps.databases, [this](std::string_view record) { journal_->append(record); });
  dead_letters_.copy_to({});
  correlator_.install(std::move(apps), chains);
  ended_abruptly_ = false;
}

void Sequencer::checkpoint(bool is_final) {
  const std::lock_guard one_at_a_time(checkpoint_mutex_);
  if (!journal_) return;
  journal_->sync_ahead();
  std::unique_lock lock(mutex_);
  if (is_broken_) return;
  const auto started = Clock::now();
  const state::Journal::Cut cut = journal_->cut();
  state::Checkpoint saved = correlator_.capture();
  std::vector<std::shared_ptr<state::Outbox>> outboxes;
  for (const state::SavedChain& chain : saved.chains) outboxes.push_back(correlator_.outbox(chain.profile.id));
  lock.unlock();
  for (size_t i = 0; forwarder_ && i < saved.chains.size(); ++i) saved.chains[i].outbox.clear();  // Kafka has it
  const std::chrono::duration<double, std::milli> held = Clock::now() - started;

  saved.is_final = is_final;
  saved.journal_start = cut.position;
  if (!dead_letters_.save()) throw Error("dead letters are waiting to be kept");
  const uint64_t size = folder_->commit(saved);
  for (size_t i = 0; i < outboxes.size(); ++i) outboxes[i]->trim(saved.chains[i].outbox);
  if (cut.was_suspended) folder_->remove_unused_logs(saved);
  log::at(CATENA_DEBUG, "a checkpoint of {} bytes held events up for {:.1f} ms", size, held.count());

  lock.lock();
  journal_start_ = cut.position;
  checkpoint_size_ = size;
  has_undelivered_ =
      std::ranges::any_of(saved.chains, [](const state::SavedChain& chain) { return !chain.outbox.empty(); });
  lock.unlock();
  journal_->on_checkpoint(cut);
  room_changed_.notify_all();
}

Sequencer::Need Sequencer::need() const {
  if (!journal_ || is_paused_) return Need::none;
  const uint64_t worthwhile = std::clamp(checkpoint_size_, journal_worth_a_checkpoint, journal_limit / 2);
  if (journal_->is_suspended() || journal_size() >= worthwhile) return Need::urgent;
  return journal_size() > 0 || has_undelivered_ ? Need::routine : Need::none;
}

std::optional<Sequencer::Need> Sequencer::await_need(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  // The journal's own thread rings without this lock, so its call could be missed.
  for (const auto deadline = Clock::now() + patience;
       Clock::now() < deadline && need() != Need::urgent && !is_closed_;) {
    need_changed_.wait_until(lock, std::min(deadline, Clock::now() + 1s));
  }
  return is_closed_ ? std::nullopt : std::optional(need());
}

void Sequencer::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  lock.unlock();
  timers_changed_.notify_one();
  need_changed_.notify_all();
  if (clock_thread_.joinable()) clock_thread_.join();
}

void Sequencer::close_journal() {
  const std::scoped_lock lock(checkpoint_mutex_, mutex_);
  journal_.reset();
  for (const auto& [id, chain] : correlator_.chains()) chain.outbox->abandon_waiters();
}

}  // namespace catena::chains
