#include "chains/correlator/dispatcher.hpp"

#include "chains/correlator/outbox_entry.hpp"
#include "core/query/channel_template.hpp"
#include "core/support/redaction.hpp"

namespace catena::chains {
namespace {

constexpr size_t most_events_in_entry = 1024;

// As in 'mqtt:{{topic}}'. Anywhere else, a slash in a value would add a level to the topic.
bool is_filled_whole(std::string_view channel) {
  const std::string_view prefix = channel.substr(0, channel.find("{{"));
  return (prefix.empty() || prefix.ends_with(':')) && prefix.find('/') == std::string_view::npos &&
         channel.find("}}") + 2 == channel.size();
}

}  // namespace

Dispatcher::Dispatcher(Apps& apps, ChainStates& chains, DeadLetters& dead_letters) : dead_letters_(dead_letters) {
  for (auto& [id, chain] : chains) channels_.add(chain.saved.profile, &chain);
  for (Apps::Entry& entry : apps.entries) {
    parallel::ParallelApp& app = entry.app;
    app.on_failure(
        [this, &entry](const Failure& failure) { dead_letters_.add(letter_for(failure, entry.source.name)); });
    for (const query::Stream& stream : app.plan().streams) {
      for (size_t i = 0; i < stream.publishes.size() && !stream.partition; ++i)
        publish(app, stream, stream.publishes[i]);
      if (!stream.sinks.empty()) publish_to(app, stream, entry.address_of(stream), false);
    }
  }
}

std::vector<ChainState*> Dispatcher::takers_of(std::string_view channel) const {
  Takers takers;
  channels_.find(channel, true, takers);
  return takers;
}

void Dispatcher::publish(parallel::ParallelApp& app, const query::Stream& stream, const std::string& channel) {
  if (!query::is_template(channel)) return publish_to(app, stream, channel, true);
  app.on_stream(stream.name, [this, &stream, &channel, heading = Blob(events_heading(stream, channel))](
                                 const Events& events) { send_by_template(stream, channel, heading, events); });
}

void Dispatcher::publish_to(parallel::ParallelApp& app, const query::Stream& stream, std::string_view channel,
                            bool may_be_claimed) {
  Takers takers;
  channels_.find(channel, may_be_claimed, takers);
  if (takers.empty()) return;
  app.on_stream(stream.name, [this, takers, heading = Blob(events_heading(stream, channel))](const Events& events) {
    send(takers, heading, events, 0, events.size);
  });
}

void Dispatcher::send(const Takers& takers, const Blob& heading, const Events& events, size_t begin, size_t end) {
  for (ChainState* chain : takers) {
    for (size_t first = begin; first < end; first += most_events_in_entry) {
      const size_t count = std::min(end - first, most_events_in_entry);
      start_entry(entry_, std::exchange(chain->saved.next_serial, chain->saved.next_serial + count), hops);
      add_events(entry_, heading, events, first, first + count);
      chain->outbox->append(entry_.view());
    }
  }
}

// The entry keeps the template, so neighbours that go to one chain share an entry whatever their channels.
void Dispatcher::send_by_template(const query::Stream& stream, const std::string& channel, const Blob& heading,
                                  const Events& events) {
  size_t begin = 0, row = 0;
  const ptrdiff_t most_slashes = is_filled_whole(channel) ? PTRDIFF_MAX : std::ranges::count(channel, '/');
  const std::function value_of = [&](std::string_view name) {
    return events.columns[find_attribute(stream.schema, name).value()].at(row);
  };
  for (takers_.clear(); row < events.size; ++row) {
    try {
      scratch_.clear();
      fill_channel(channel, value_of, scratch_);
      if (std::ranges::count(scratch_.view(), '/') > most_slashes)
        throw Error("a value holds a '/', so it cannot be part of the channel {}", quote(channel));
      channels_.find(scratch_.view(), true, next_takers_);
      if (next_takers_.empty()) throw Error("no chain takes the channel {}", quote(scratch_.view()));
    } catch (const Error& error) {
      OwnedArena arena;
      dead_letters_.add({"", stream.name, true, error.what(), events.to_map(row, stream.schema, arena)});
      next_takers_.clear();
    }
    if (next_takers_ == takers_) continue;
    send(takers_, heading, events, std::exchange(begin, row), row);
    takers_.swap(next_takers_);
  }
  send(takers_, heading, events, begin, row);
}

void Dispatcher::write_messages(Batch& batch, const HostOptions& options, Encoder& record) {
  Arena& arena = batch.arena();
  std::optional<std::string_view> channel;
  bool may_be_claimed = true;
  size_t count = 0;
  const auto end_run = [&] {
    if (count == 0) return;
    record.count(0);
    record(channel.value_or(""), may_be_claimed, std::exchange(count, 0), scratch_.view());
  };
  batch.transform([&](Message message) {
    hops_of(message);
    const Value given = message.metadata["sag.channel"];
    if (const std::string_view own = given.is_null() ? options.default_channel : given.text(); own != channel) {
      end_run();
      scratch_.clear();
      channel = own;
      may_be_claimed = std::ranges::count(options.source_channels, own) == 0;
      channels_.find(own, may_be_claimed, takers_);
    }
    if (takers_.empty())
      return is_unwanted_success(message) ? drop()
                                          : reject("no chain takes the channel {}", quote(channel.value_or("")));
    message.metadata = without_credentials(
        given.is_null() ? arena.with(message.metadata, "sag.channel", options.default_channel) : message.metadata,
        arena);
    Encoder out(scratch_);
    write_message(message, out);
    ++count;
    return ok();
  });
  end_run();
}

void Dispatcher::pass_on(Decoder& record) {
  const auto channel = record.read<std::string_view>();
  channels_.find(channel, record.read<uint8_t>() != 0, takers_);
  const auto count = record.read<uint64_t>();
  const auto messages = record.read<std::string_view>();
  for (ChainState* chain : takers_) {
    start_entry(entry_, std::exchange(chain->saved.next_serial, chain->saved.next_serial + count), 0);
    add_messages(entry_, count, messages);
    chain->outbox->append(entry_.view());
  }
}

}  // namespace catena::chains
