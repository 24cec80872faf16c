#include "chains/correlator/correlator.hpp"

#include "chains/correlator/event_block.hpp"
#include "chains/runtime/host_batch.hpp"
#include "core/support/random.hpp"

namespace catena::chains {
namespace {

using state::ChainProfile;

constexpr size_t most_events_in_entry = 1024;

}  // namespace

state::LogTail Correlator::recover(const state::Checkpoint& checkpoint, const state::Folder& source) {
  apps_ = Apps(checkpoint.apps);
  for (state::SavedChain chain : checkpoint.chains) {
    std::shared_ptr<state::Outbox> outbox = make_outbox(chain);
    chain.outbox.clear();
    chains_[chain.profile.id] = {chain, std::move(outbox)};
  }
  connect();
  return state::scan_log(source.journal(), checkpoint.journal_start, [&](std::string_view record) { apply(record); });
}

std::shared_ptr<state::Outbox> Correlator::make_outbox(const state::SavedChain& chain) {
  return std::make_shared<state::Outbox>(folder_ ? folder_->overflow(chain.number) : "", chain.outbox, full_outboxes_);
}

std::vector<state::Change> Correlator::hand_over(Apps& apps, const std::vector<std::string>& resets) {
  std::vector<state::Change> changes = apps.restore(apps_.save(), resets);
  for (Apps::Entry& entry : apps.entries) entry.app.reseed();  // or a copy of the folder would draw the same UUIDs
  return changes;
}

std::vector<const Correlator::ChainState*> Correlator::predecessors(const std::vector<ChainProfile>& chains) const {
  std::map<const ChainState*, bool> is_taken;
  std::vector<const ChainState*> found(chains.size());
  for (const auto& [needs_id, needs_source] : {std::pair(true, true), {false, true}, {true, false}}) {
    for (size_t i = 0; i < chains.size(); ++i) {
      for (auto old = chains_.begin(); old != chains_.end() && !found[i]; ++old) {
        const bool fits = (!needs_id || old->first == chains[i].id) &&
                          (!needs_source || old->second.saved.profile.source == chains[i].source);
        if (fits && !std::exchange(is_taken[&old->second], true)) found[i] = &old->second;
      }
    }
  }
  return found;
}

void Correlator::install(Apps apps, const std::vector<ChainProfile>& chains) {
  const std::vector<const ChainState*> origins = predecessors(chains);
  std::map<std::string, ChainState, std::less<>> next;
  for (size_t i = 0; i < chains.size(); ++i) {
    const ChainProfile& profile = chains[i];
    ChainState& chain = next[profile.id] = origins[i] ? *origins[i] : new_chain();
    if (origins[i] && chain.saved.profile.source != profile.source) {
      ChainState bookmark = new_chain();
      bookmark.saved.profile = chain.saved.profile;
      bookmark.saved.position = chain.saved.position;
      set_aside(std::move(bookmark), next);
    }
    if (chain.saved.profile.transport != profile.transport) chain.saved.position.clear();
    chain.saved.profile = profile;
    chain.saved.removed_at = never;
    if (profile.channels.empty()) dead_letter_outbox(chain, "its chain no longer sends");
  }
  for (const auto& [id, old] : chains_) {
    if (std::ranges::count(origins, &old) > 0) continue;
    dead_letter_outbox(old, "its chain was removed before it was delivered");
    set_aside(old, next);
  }
  chains_ = std::move(next);
  apps_ = std::move(apps);
  connect();
}

Correlator::ChainState Correlator::new_chain() {
  ChainState chain;
  chain.saved.number = random_number();
  chain.outbox = make_outbox(chain.saved);
  return chain;
}

// A position is kept for a rollback, like the state of a removed query.
void Correlator::set_aside(ChainState chain, std::map<std::string, ChainState, std::less<>>& among) const {
  state::SavedChain& saved = chain.saved;
  if (saved.removed_at == never) saved.profile.id += fmt::format(" (removed, {:x})", saved.profile.source);
  saved.profile.channels.clear();
  saved.removed_at = std::min(saved.removed_at, apps_.now());
  if (!saved.position.empty() && saved.removed_at + state::removed_state_lifetime > apps_.now())
    among.try_emplace(saved.profile.id, chain);
}

void Correlator::connect() {
  mapper_ = std::make_unique<EventMapper>(apps_);
  std::multimap<std::string_view, state::Outbox*> subscribers;
  for (const auto& [id, chain] : chains_) {
    for (const std::string& channel : chain.saved.profile.channels) subscribers.emplace(channel, chain.outbox.get());
  }
  for (auto& [source, app] : apps_.entries) {
    app.on_failure([this](const Failure& failure) { dead_letters_.add(letter_for(failure)); });
    for (const query::Stream& stream : app.plan().streams) {
      for (const std::string& channel : stream.publishes) {
        for (auto [each, end] = subscribers.equal_range(channel); each != end && !stream.partition; ++each)
          subscribe(app, stream, channel, *each->second);
      }
    }
  }
}

void Correlator::subscribe(App& app, const query::Stream& stream, std::string_view channel, state::Outbox& outbox) {
  app.on_stream(stream.name, [this, &outbox, heading = Blob(outbox_heading(stream, channel))](const Events& events) {
    for (size_t begin = 0; begin < events.size; begin += most_events_in_entry) {
      entry_.clear();
      entry_.append(heading.view());
      Encoder out(entry_);
      write_events(events, begin, std::min(events.size, begin + most_events_in_entry), out);
      outbox.append(entry_.view());
    }
  });
}

std::shared_ptr<state::Outbox> Correlator::outbox(std::string_view chain) const {
  return chains_.find(chain)->second.outbox;
}

size_t Correlator::dead_letter_outbox(const ChainState& chain, std::string_view cause) {
  size_t count = 0;
  chain.outbox->rewind();
  for (Blob entries; (entries = chain.outbox->take({})).size() > 0; dead_letters_.save()) {
    Batch batch = HostBatch::make();
    read_outbox_entries(entries.view(), batch);
    for (const Message& message : batch)
      dead_letters_.add({chain.saved.profile.id, "apama.eventMap", false, cause, message.payload, message.metadata});
    count += batch.size();
  }
  chain.outbox->confirm();
  return count;
}

size_t Correlator::dead_letter_undelivered(std::string_view cause) {
  size_t count = 0;
  for (const auto& [id, chain] : chains_) count += dead_letter_outbox(chain, cause);
  return count;
}

void Correlator::start_record(Buffer& record, Time now, std::string_view chain, std::string_view position) {
  record.clear();
  Encoder{record}(now, position.empty() ? "" : chain, position);
}

void Correlator::apply(std::string_view record) {
  Decoder in(record);
  const auto now = in.read<Time>();
  const auto chain = in.read<std::string_view>(), position = in.read<std::string_view>();
  if (!position.empty()) chains_.find(chain)->second.saved.position = position;
  apps_.advance_to(now);
  for (; !in.done(); arena_.clear()) {
    App& app = apps_.entries.at(in.count()).app;
    const App::Input input = app.input(in.read<std::string_view>());
    Events events = read_events(in, arena_);
    const auto times = arena_.allocate<Time>(events.size);
    std::ranges::fill(times, now);
    events.times = times.data();
    input.send(events);
  }
}

state::Checkpoint Correlator::capture() {
  state::Checkpoint checkpoint;
  checkpoint.apps = apps_.save();
  for (const auto& [id, chain] : chains_) checkpoint.chains.emplace_back(chain.saved).outbox = chain.outbox->capture();
  return checkpoint;
}

std::string_view Correlator::congested_chain() const {
  if (full_outboxes_ == 0) return {};
  const auto full = std::ranges::find_if(chains_, [](const auto& each) { return each.second.outbox->is_full(); });
  return full == chains_.end() ? std::string_view() : full->first;
}

}  // namespace catena::chains
