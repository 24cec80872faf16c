#include "chains/cluster/shard.hpp"

#include "chains/cluster/definition.hpp"
#include "chains/correlator/event_block.hpp"
#include "chains/correlator/journal_replayer.hpp"

namespace catena::cluster {
namespace {

using chains::Apps;

// The journal is replaced once it is larger than the checkpoint, so neither the writing nor a new owner's reading costs
// more than twice the least that it could.
constexpr size_t smallest_journal = size_t{16} << 10;
constexpr uint32_t most_journal_pieces = 10'000;

struct Saved {
  std::vector<state::SavedApp> apps;
  std::vector<std::string_view> journal;
  int64_t position = 0;
  size_t checkpoint_size = 0;
};

// Sections, each a position in the shuffle and a text: first the checkpoint, and then records of the journal.
Saved read_saved(std::string_view bytes, std::string_view name) {
  Saved saved;
  for (Decoder in(bytes); !in.done();) {
    in(saved.position);
    const auto section = in.read<std::string_view>();
    if (saved.checkpoint_size == 0) {
      saved.apps = state::load_checkpoint(section, name).apps;
      saved.checkpoint_size = section.size();
      continue;
    }
    for (Decoder records(section); !records.done();) saved.journal.push_back(records.read<std::string_view>());
  }
  return saved;
}

std::vector<std::string> resets_among(const Apps& apps, std::vector<std::string> resets) {
  std::erase_if(resets, [&](const std::string& name) {
    return std::ranges::none_of(apps.entries, [&](const Apps::Entry& entry) {
      return std::ranges::count(entry.app.plan().labels(), name) > 0;
    });
  });
  return resets;
}

}  // namespace

Shard::Shard(const Setup& setup, int32_t number)
    : setup_(setup),
      number_(number),
      shelf_(setup.topics.state, number),
      correlator_(nullptr, *setup.runtime.dead_letters, one_thread_) {
  correlator_.gives_up = [&supervisor = setup.runtime.supervisor](bool) { return supervisor.is_stopping(); };
}

std::vector<state::Change> Shard::open(Time now) {
  const std::string bytes = shelf_.take_loaded();
  Saved saved = read_saved(bytes, fmt::format("partition {} of the topic '{}'", number_, setup_.topics.state.name));
  position_ = received_ = saved.position;
  checkpoint_size_ = saved.checkpoint_size;
  journal_size_ = bytes.size() - checkpoint_size_;
  needs_checkpoint_ = bytes.empty() || !have_same_sources(saved.apps, setup_.sources);

  const Apps earlier = needs_checkpoint_ ? Apps::compile(saved.apps, &setup_.apps) : Apps();
  check_lanes(earlier, setup_.apps, setup_.resets);
  if (!saved.journal.empty()) {
    chains::DeadLetters forgotten("", false);
    chains::Correlator past(nullptr, forgotten, one_thread_);
    Apps apps = apps_for(number_, needs_checkpoint_ ? earlier : setup_.apps);
    apps.restore(std::exchange(saved.apps, {}), {});
    past.replay(std::move(apps), saved.journal);
    saved.apps = past.apps().save();
  }

  Apps apps = apps_for(number_, setup_.apps);
  std::vector<state::Change> changes =
      apps.restore(saved.apps, resets_among(apps, needs_checkpoint_ ? setup_.resets : std::vector<std::string>()));
  for (size_t i = 0; i < apps.entries.size(); ++i)
    apps.entries[i].source = setup_.sources[i], apps.entries[i].stirred_at = now;
  apps.measure(&setup_.apps);
  correlator_.open_databases(apps);
  chains::record_tape(*apps.databases, [this](std::string_view record) { add_to_journal(record); });
  correlator_.install(std::move(apps), setup_.profiles);
  for (size_t app = 0; const Apps::Entry& entry : correlator_.apps().entries) {
    for (const query::Stream& stream : entry.app.plan().streams)
      lanes_[entry.source.name + "/" + stream.lane] = {app, &stream, stored(stream.schema)};
    ++app;
  }
  return needs_checkpoint_ ? changes : std::vector<state::Change>();
}

void Shard::receive(const Record& record) {
  const bool is_whole = parcels_.take(record, [&](std::string_view parcel) {
    for (Decoder in(parcel); !in.done();) add_run(in.read<Run>());
  });
  if (is_whole) received_ = record.offset + 1;
}

void Shard::rewind() {
  parcels_ = {};
  runs_.clear(), entries_.clear();
  received_ = position_;
}

void Shard::add_run(const Run& run) {
  if (run.sort == Run::messages) return runs_.append(run.content);
  if (run.sort == Run::entry) return void(entries_.emplace_back(run.target, run.content));
  if (run.sort == Run::events) return add_events(run);
  const Apps::Entry* const entry = find_app(correlator_.apps(), run.target);
  if (!entry || !entry->plays_back()) return;
  Encoder out(runs_);
  chains::add_time(out, entry - correlator_.apps().entries.data(), Decoder(run.content).read<Time>());
}

void Shard::add_events(const Run& run) {
  const auto lane = lanes_.find(fmt::format("{}/{}", run.target, run.lane));
  if (lane == lanes_.end()) {  // the lane is for queries that only another version has
    const Apps::Entry* const entry = find_app(correlator_.apps(), run.target);
    if (!entry || !entry->app.plan().find_stream(run.stream)) refit(nullptr, run);
    return;
  }
  if (lane->second.schema != run.schema) return refit(&lane->second, run);
  Encoder out(runs_);
  chains::start_run(out, lane->second.app, run.hops, run.lane);
  runs_.append(run.content);
}

// For events that were sent under another definition of their stream. With no `lane`, none fits.
void Shard::refit(const Lane* lane, const Run& run) {
  OwnedArena arena;
  const auto schema = Decoder(run.schema).read<Schema>();
  Decoder in(run.content);
  const Events events = chains::read_events(in, arena);
  const Time* const times = events.columns.size() > schema.size() ? events.columns[schema.size()].as<Time>() : nullptr;
  EventBuffer buffer(lane ? lane->stream->schema : Schema());
  for (size_t row = 0; row < events.size; ++row) {
    const Value event = events.to_map(row, schema, arena);
    try {
      if (!lane) throw Error("an edit removed its stream while it was on its way");
      buffer.add_map(times ? times[row] : 0, event, EventBuffer::Absence::allowed);
    } catch (const Error& error) {
      setup_.runtime.dead_letters->add({"", run.stream, true, error.what(), event});
    }
  }
  if (!lane || buffer.size() == 0) return;
  const Events fitted = buffer.events();
  std::vector<Column> columns(fitted.columns.begin(), fitted.columns.end());
  if (times) columns.emplace_back(fitted.times);
  Encoder out(runs_);
  chains::start_run(out, lane->app, run.hops, run.lane);
  chains::write_events({fitted.size, columns}, 0, fitted.size, out);
}

bool Shard::is_due(Time now) const {
  return received_ != position_ || needs_checkpoint_ || correlator_.apps().next_timer() <= now;
}

void Shard::work(Time now) {
  Apps& apps = correlator_.apps();
  now = std::max(now, apps.now());  // the last owner's clock may have been ahead
  correlator_.start_record(record_, now);
  runs_.empty() ? correlator_.add_idling(record_, now) : record_.append(runs_.view());
  runs_.clear();
  position_ = received_;
  add_to_journal(record_.view());
  correlator_.apply(record_.view());
  apps.databases->send();
  apps.databases->tape().finish(false);
  apps.databases->commit();

  journal_size_ += journal_.size();
  needs_checkpoint_ |= journal_size_ > std::max(checkpoint_size_, smallest_journal) ||
                       shelf_.pieces() > 2 * checkpoint_size_ / piece_size + most_journal_pieces;
  if (!needs_checkpoint_) return;
  checkpoint_ = state::to_bytes(state::Checkpoint{true, 0, 0, apps.save(), {}});
  checkpoint_size_ = checkpoint_.size();
  journal_size_ = 0;
}

void Shard::hand_in(Transaction& transaction) {
  const int64_t start = shelf_.start();
  Buffer section;
  Encoder{section}(position_, (needs_checkpoint_ ? checkpoint_ : journal_).view());
  std::exchange(needs_checkpoint_, false) ? shelf_.replace(transaction, section.view())
                                          : shelf_.append(transaction, section.view());
  checkpoint_ = Buffer(), journal_.clear();
  note_ = fmt::format("{} {:x}", start, ++commits_);

  const auto deliver = [&](std::string_view id, std::string_view entries) {
    const auto chain = setup_.chains.find(id);
    if (chain != setup_.chains.end() && chain->second.carried && chain->second.outbox)
      return chain->second.outbox->append(entries);
    Buffer parcel;
    Encoder{parcel}(id, entries);
    send_parcel(transaction, setup_.topics.outputs, number_, setup_.sender, parcel.view());
  };
  for (const auto& [id, entry] : std::exchange(entries_, {})) deliver(id, entry);
  for (const auto& [id, chain] : correlator_.chains()) {
    for (Blob entries; (entries = chain.outbox->take({})).size() > 0;) deliver(id, entries.view());
    chain.outbox->confirm();
  }
}

int64_t Shard::start_of_state(std::string_view note) {
  return parse_number<int64_t>(note.substr(0, note.find(' '))).value_or(0);
}

}  // namespace catena::cluster
