#include "chains/correlator/correlator.hpp"

#include <set>

#include "chains/correlator/event_block.hpp"
#include "chains/correlator/forwarder.hpp"
#include "chains/correlator/journal_replayer.hpp"
#include "chains/correlator/live_clock.hpp"
#include "chains/correlator/outbox_entry.hpp"
#include "chains/correlator/relay.hpp"
#include "chains/runtime/host_batch.hpp"
#include "core/engine/meters.hpp"
#include "core/support/random.hpp"

namespace catena::chains {

using state::ChainProfile;

namespace {

// Of edits, each of which may remove any number of chains. A program may make and destroy chains without end.
constexpr size_t most_removals_kept = 100;
constexpr std::string_view removal_mark = " (removed, ";

// A position is kept for a rollback, like the state of a removed query.
void set_aside(ChainState chain, Time now, ChainStates& among) {
  state::SavedChain& saved = chain.saved;
  if (saved.position.empty() && !saved.profile.spools) return;
  if (saved.removed_at == never) saved.profile.id += fmt::format("{}{:x})", removal_mark, saved.profile.source);
  if (saved.removed_at == never || saved.removed_at < 0) saved.removed_at = now;  // a checkpoint may not say when
  saved.profile.channels.clear();
  saved.profile.claims.clear();
  among.try_emplace(saved.profile.id, chain);
}

Apps::Entry& app_numbered(uint64_t number, Apps& apps) {
  if (number > apps.entries.size()) Decoder::malformed();
  return apps.entries[number - 1];
}

}  // namespace

Correlator::Correlator(const state::Folder* folder, DeadLetters& dead_letters, Threads& threads)
    : folder_(folder), dead_letters_(dead_letters), threads_(threads), identity_(random_number()) {}

Correlator::~Correlator() = default;

state::LogTail Correlator::recover(const state::Checkpoint& checkpoint, const state::Folder& source, Apps* successors) {
  identity_ = checkpoint.identity;
  apps_ = Apps(checkpoint.apps, successors);
  for (state::SavedChain chain : checkpoint.chains) {
    std::shared_ptr<state::Outbox> outbox = make_outbox(chain);
    chain.outbox.clear();
    chains_[chain.profile.id] = {chain, std::move(outbox), nullptr};
  }
  connect();
  log::Progress progress;
  uint64_t replayed = 0;
  const auto apply_record = [&](std::string_view record) {
    apply(record);
    replayed += record.size();
    if (progress.is_due()) progress.show(fmt::format("recovering: {} MiB of the journal", replayed >> 20));
  };
  if (apps_.databases->is_empty()) return state::scan_log(source.journal(), checkpoint.journal_start, apply_record);
  apps_.databases->mark_as(identity_);
  apps_.databases->occasion().gives_up = gives_up;
  JournalReplayer replayer(*apps_.databases, checkpoint.journal_start, apply_record);
  state::LogTail tail = state::scan_log(source.journal(), checkpoint.journal_start,
                                        [&](std::string_view record) { replayer.take(record); });
  // If the new apps can use their databases and the old cannot, the edit is the cure, and must not be held up.
  if (folder_ && successors && replayer.has_input()) {
    if (successors->databases->is_empty()) apps_.databases->occasion().gives_up = std::logical_not();
    apps_.databases->open_or_refuse([&] { open_databases(*successors); });
  }
  folder_ ? void(tail.end = replayer.finish(source.journal(), tail.end)) : replayer.finish_without_writing();
  return tail;
}

void Correlator::replay(Apps apps, std::span<const std::string_view> journal) {
  apps_ = std::move(apps);
  connect();
  JournalReplayer replayer(*apps_.databases, 0, [&](std::string_view record) { apply(record); });
  for (const std::string_view record : journal) replayer.take(record);
  replayer.finish_as_committed();
}

void Correlator::open_databases(Apps& apps) const {
  if (folder_) apps.databases->mark_as(identity_);
  apps.databases->occasion().gives_up = gives_up;
  apps.databases->open();
}

std::shared_ptr<state::Outbox> Correlator::make_outbox(const state::SavedChain& chain) {
  return std::make_shared<state::Outbox>(folder_ ? folder_->overflow(chain.number) : "", chain.outbox, full_outboxes_);
}

std::vector<state::Change> Correlator::hand_over(Apps& apps, const std::vector<std::string>& resets) {
  std::vector<state::Change> changes = apps.restore(apps_.save(), resets);
  for (Apps::Entry& entry : apps.entries) {
    entry.app.whole().reseed();  // or a copy of the folder would draw the same UUIDs
    entry.app.whole().check_stored_totals();
  }
  return changes;
}

std::vector<const ChainState*> Correlator::predecessors(const std::vector<ChainProfile>& chains) const {
  std::set<std::pair<uint64_t, std::string_view>> untaken;  // each source and id
  for (const auto& [id, old] : chains_) untaken.emplace(old.saved.profile.source, id);
  std::vector<const ChainState*> found(chains.size());
  const auto take = [&](size_t i, uint64_t source, std::string_view id) {
    if (!found[i] && untaken.erase({source, id}) > 0) found[i] = &chains_.find(id)->second;
  };
  for (size_t i = 0; i < chains.size(); ++i) take(i, chains[i].source, chains[i].id);
  for (size_t i = 0; i < chains.size(); ++i) {
    if (const auto old = untaken.lower_bound({chains[i].source, ""}); old != untaken.end())
      take(i, chains[i].source, old->second);
  }
  for (size_t i = 0; i < chains.size(); ++i) {
    if (const auto old = chains_.find(chains[i].id); old != chains_.end())
      take(i, old->second.saved.profile.source, old->first);
  }
  return found;
}

void Correlator::install(Apps apps, const std::vector<ChainProfile>& chains) {
  const std::vector<const ChainState*> origins = predecessors(chains);
  const Time now = LiveClock().now();
  ChainStates next;
  for (size_t i = 0; i < chains.size(); ++i) {
    const ChainProfile& profile = chains[i];
    ChainState& chain = next[profile.id] = origins[i] ? *origins[i] : new_chain();
    const ChainProfile& before = chain.saved.profile;
    if (origins[i] && before.source != profile.source && !before.spools) {
      ChainState bookmark = new_chain();
      bookmark.saved.profile = before;
      bookmark.saved.position = chain.saved.position;
      set_aside(std::move(bookmark), now, next);
    }
    if (before.transport != profile.transport && !(before.spools && profile.spools)) {
      dead_letter_spool(chain, "its chain was given another transport before it was run");
      chain.saved.position.clear();
    }
    chain.saved.profile = profile;
    chain.saved.removed_at = never;
    if (profile.channels.empty() && profile.claims.empty()) dead_letter_outbox(chain, "its chain no longer sends");
  }
  const std::set<const ChainState*> continued(origins.begin(), origins.end());
  for (const auto& [id, old] : chains_) {
    if (continued.contains(&old)) continue;
    dead_letter_outbox(old, "its chain was removed before it was delivered");
    set_aside(old, now, next);
  }
  forget_long_gone(next, now);
  for (const auto& [id, old] : chains_) {
    if (!next.contains(id)) dead_letters_.forget_errors_of(id);
  }
  chains_ = std::move(next);
  apps_ = std::move(apps);
  connect();
}

ChainState Correlator::new_chain() {
  ChainState chain;
  chain.saved.number = chain.saved.next_serial = random_number();
  chain.outbox = make_outbox(chain.saved);
  return chain;
}

void Correlator::forget_long_gone(ChainStates& chains, Time now) {
  std::set<Time, std::greater<>> edits;
  for (const auto& [id, chain] : chains) {
    if (chain.saved.removed_at != never) edits.insert(chain.saved.removed_at);
  }
  Time horizon = now - state::removed_state_lifetime;
  if (edits.size() > most_removals_kept) horizon = std::max(horizon, *std::next(edits.begin(), most_removals_kept));
  for (auto& [id, chain] : chains) {
    if (chain.saved.removed_at <= horizon) dead_letter_spool(chain, "its chain was removed before it was run");
  }
  std::erase_if(chains, [&](const auto& each) { return each.second.saved.removed_at <= horizon; });
}

void Correlator::connect() {
  mapper_ = std::make_unique<EventMapper>(apps_);
  dispatcher_ = std::make_unique<Dispatcher>(apps_, chains_, dead_letters_);
  relay_ = std::make_unique<Relay>(apps_, *mapper_, dead_letters_, dispatcher_->hops);
  for (size_t i = 0; i < apps_.entries.size(); ++i) {
    if (!relay_->needs_steps(i)) apps_.entries[i].app.run_on(threads_.workers);
  }
}

Correlator::Post Correlator::post_to(const std::string& chain, Forwarder* forwarder) const {
  return [chain, forwarder, queue = outbox(chain)](const Message& message, std::string_view stage) {
    Buffer stored, entry;
    Encoder out(stored);
    write_message(message, out);
    start_entry(entry, random_number(), 0);
    add_messages(entry, 1, stored.view(), stage);
    forwarder ? forwarder->post(chain, entry.view()) : queue->append(entry.view());
  };
}

void Correlator::copy_dead_letters_to(const std::string& channel, Forwarder* forwarder) {
  if (channel.empty()) return;
  std::vector<Post> posts;
  for (const ChainState* chain : dispatcher_->takers_of(channel))
    posts.push_back(post_to(chain->saved.profile.id, forwarder));
  dead_letters_.copy_to([channel, posts](const DeadLetter& letter, Value content, Arena& arena) {
    // A copy that cannot be delivered is not copied in its turn.
    if (letter.metadata["sag.channel"] == Value(channel) && !letter.towards_host) return;
    const Message copy{content, arena.map({{"sag.type", "DeadLetter"}, {"sag.channel", channel}})};
    for (const Post& post : posts) post(copy, "");
  });
}

std::shared_ptr<state::Spool> Correlator::spool(std::string_view chain) {
  return spool_of(chains_.find(chain)->second);
}

std::shared_ptr<state::Spool> Correlator::spool_of(ChainState& chain) const {
  if (!chain.spool)
    chain.spool =
        std::make_shared<state::Spool>(folder_ ? folder_->spool(chain.saved.number) : "", chain.saved.position);
  return chain.spool;
}

std::shared_ptr<state::Outbox> Correlator::outbox(std::string_view chain) const {
  return chains_.find(chain)->second.outbox;
}

size_t Correlator::dead_letter_outbox(const ChainState& chain, std::string_view cause) {
  size_t count = 0;
  chain.outbox->rewind();
  for (Blob entries; (entries = chain.outbox->take({})).size() > 0;)
    count += dead_letter_entries(entries.view(), chain.saved.profile.id, cause, dead_letters_);
  chain.outbox->confirm();
  return count;
}

// Its sender was told that what is in a spool is safe.
void Correlator::dead_letter_spool(ChainState& chain, std::string_view cause) {
  constexpr size_t records_at_a_time = 1024;
  if (!chain.saved.profile.spools) return;
  const std::string id = chain.saved.profile.id.substr(0, chain.saved.profile.id.rfind(removal_mark));
  for (const auto spool = spool_of(chain); !spool->is_empty(); dead_letters_.save()) {
    Buffer records;
    OwnedArena arena;
    spool->take(records_at_a_time, records);
    for (Decoder in(records.view()); !in.done();) {
      const Message message = read_message(in, arena);
      dead_letters_.add({id, "spool", true, cause, message.payload, message.metadata});
    }
  }
  chain.spool.reset();
}

size_t Correlator::dead_letter_undelivered(std::string_view cause) {
  dead_letters_.copy_to({});
  size_t count = 0;
  for (const auto& [id, chain] : chains_) count += dead_letter_outbox(chain, cause);
  return count;
}

void Correlator::start_record(Buffer& record, Time now, std::string_view chain, std::string_view position) const {
  record.clear();
  Encoder out(record);
  out(now, position.empty() ? "" : chain, position);
  for (size_t i = 0; i < apps_.entries.size(); ++i) {
    const parallel::ParallelApp& app = apps_.entries[i].app;
    if (app.is_split() || app.should_split(threads_.are_asked_for)) add_time(out, i, never);
  }
}

void Correlator::add_to_record(Buffer& record, Batch& batch, const HostOptions& options) {
  Encoder out(record);
  options.sort == HostOptions::passthrough ? dispatcher_->write_messages(batch, options, out)
                                           : mapper_->convert(batch, options, out);
}

void Correlator::add_idling(Buffer& record, Time now) const {
  Encoder out(record);
  for (size_t i = 0; i < apps_.entries.size(); ++i) {
    const Apps::Entry& entry = apps_.entries[i];
    if (entry.idle_at() > now) continue;
    add_time(out, i, entry.app.now() + std::min(entry.app.plan().playback->increment, (never - entry.app.now()) / 2));
  }
}

void Correlator::add_query(Buffer& record, size_t app, std::string_view text) const {
  Encoder out(record);
  start_run(out, app, 1, "");
  out(text);
}

void Correlator::ask(parallel::ParallelApp& app, std::string_view text) const {
  try {
    app.flush();
    app.whole().query(text, asker ? asker->on_rows : nullptr);
  } catch (const std::exception&) {
    if (app.whole().is_broken()) throw;
    if (asker) asker->failure = std::current_exception();
  }
}

void Correlator::apply(std::string_view record) {
  Decoder in(record);
  const auto now = in.read<Time>();
  const auto chain = in.read<std::string_view>(), position = in.read<std::string_view>();
  if (!position.empty()) {
    const auto found = chains_.find(chain);
    if (found == chains_.end()) Decoder::malformed();
    found->second.saved.position = position;
  }
  dispatcher_->hops = 0;
  apply_splits(in);
  apps_.advance_to(now);
  for (relay(now); !in.done(); arena_.clear()) apply_run(in, now);
  arena_.clear();
}

// Splitting changes how the outputs of different streams interleave, and so their serial numbers, which must be the
// same when a record is applied again. So each record starts by naming the apps that are split.
void Correlator::apply_splits(Decoder& in) {
  for (Decoder ahead = in; !ahead.done(); in = ahead) {
    const uint64_t target = ahead.count();
    if (target == 0 || ahead.count() != 0 || !ahead.read<std::string_view>().empty() || ahead.read<Time>() != never)
      return;
    app_numbered(target, apps_).app.split();
  }
}

void Correlator::apply_run(Decoder& in, Time now) {
  const uint64_t target = in.count();
  if (target == 0) return dispatcher_->pass_on(in);
  Apps::Entry& entry = app_numbered(target, apps_);
  entry.stirred_at = now;
  const uint64_t hops = dispatcher_->hops = in.count();
  const auto name = in.read<std::string_view>();
  if (name.empty() && hops > 0) return ask(entry.app, in.read<std::string_view>()), relay(now);
  if (name.empty()) return entry.app.advance_to(in.read<Time>()), relay(now);
  const size_t stream = entry.app.plan().find_stream(name).value_or(SIZE_MAX);
  if (stream == SIZE_MAX) Decoder::malformed();
  Events events = read_events(in, arena_);
  const query::Stream& planned = entry.app.plan().streams[stream];
  const size_t width = planned.schema.size();
  for (size_t i = width; i < events.columns.size(); ++i) {
    if (events.columns[i].type != Type::int64) Decoder::malformed();  // they are times
  }
  if (entry.app.meters() && !engine::counts_itself(planned) && planned.lane.empty())
    engine::measure(entry.app.meters()->of(planned), events, planned.schema);
  const Time* clock = nullptr;  // in a shard, which sees only some of the events that move it
  if (entry.plays_back() && events.columns.size() > width) {
    events.times = events.columns[width].as<Time>();
    if (events.columns.size() > width + 1) clock = events.columns.back().as<Time>();
    events.columns = events.columns.first(width);
  } else {
    const auto times = arena_.allocate<Time>(events.size);
    std::ranges::fill(times, entry.plays_back() ? std::max<Time>(entry.app.now(), 0) : now);
    events.times = times.data();
  }
  send(target - 1, stream, events, clock, hops, now);
}

void Correlator::send(size_t app, size_t stream, Events events, const Time* clock, uint64_t hops, Time now) {
  parallel::ParallelApp& target = apps_.entries[app].app;
  if (!relay_->needs_steps(app)) {
    clock ? target.whole().input(stream).send(events, clock) : target.send(stream, events);
    return relay(now);
  }
  const auto columns = arena_.copy(events.columns);
  for (size_t row = 0; row < events.size; ++row) {
    dispatcher_->hops = hops;
    target.send(stream, {1, columns, events.times + row});
    relay(now);
    for (Column& column : columns) column = column.from(1);
  }
}

void Correlator::relay(Time now) {
  relay_->drain(arena_, [&](Decoder& runs) { apply_run(runs, now); });
}

state::Checkpoint Correlator::capture() {
  state::Checkpoint checkpoint;
  checkpoint.identity = identity_;
  checkpoint.apps = apps_.save();
  for (const auto& [id, chain] : chains_) checkpoint.chains.emplace_back(chain.saved).outbox = chain.outbox->capture();
  return checkpoint;
}

std::string_view Correlator::congested_chain(bool for_response) const {
  if (full_outboxes_ == 0) return {};
  const auto full = std::ranges::find_if(chains_, [&](const auto& each) {
    return each.second.outbox->is_full() && !(for_response && each.second.saved.profile.takes_responses);
  });
  return full == chains_.end() ? std::string_view() : full->first;
}

}  // namespace catena::chains
