#include "chains/correlator/event_map.hpp"

#include <catena/plugin.hpp>

#include "chains/correlator/event_block.hpp"

namespace catena::chains {

const catena_plugin& event_map_plugin() {
  static const catena_plugin plugin = detail::describe_plugin<EventMapOptions>(CATENA_CODEC_ROLE);
  return plugin;
}

EventMapper::EventMapper(const Apps& apps) {
  for (size_t app = 0; app < apps.entries.size(); ++app) {
    for (const query::Stream& stream : apps.entries[app].app.plan().streams) {
      if (stream.partition) continue;
      Target* const target = targets_.emplace_back(std::make_unique<Target>(Target{app, &stream, nullptr})).get();
      by_type_[stream.name].push_back(target);
      if (stream.type_name != stream.name) by_type_[stream.type_name].push_back(target);
      for (const std::string& channel : stream.subscribes) by_channel_[channel].push_back(target);
      if (std::ranges::count(stream.subscribes, stream.name) == 0) by_channel_[stream.name].push_back(target);
    }
  }
}

std::string EventMapper::suggest_type(std::string_view written) const {
  return suggest(written, targets_, [](const auto& target) { return target->stream->type_name; });
}

const EventMapper::Targets& EventMapper::route(const Message& message, const EventMapOptions& options) {
  const auto given = [&](std::string_view key, std::string_view fallback) {
    const Value value = message.metadata[key];
    if (!value.is_null() && !value.is_string()) throw Error("{} must be text, not {}", key, describe(value.kind()));
    return value.is_null() ? fallback : value.text();
  };
  if (const std::string_view type = given("sag.type", options.default_type); !type.empty()) {
    if (last_type_ && last_type_->first == type) return last_type_->second;
    const auto found = by_type_.find(type);
    if (found == by_type_.end()) throw Error("there is no stream of the type {}", quote(type));
    return (last_type_ = &*found)->second;
  }
  const std::string_view channel = given("sag.channel", options.default_channel);
  if (const auto found = by_channel_.find(channel); found != by_channel_.end()) return found->second;
  if (channel.empty()) throw Error("the message has no sag.type, and the chain no defaultEventType");
  throw Error("no stream subscribes to the channel {}", quote(channel));
}

void EventMapper::convert(Batch& batch, const EventMapOptions& options, Encoder& record) {
  const auto absence = options.allows_missing ? EventBuffer::Absence::allowed : EventBuffer::Absence::refused;
  const Targets* run = nullptr;
  batch.transform([&](const Message& message) {
    const Targets& targets = route(message, options);
    // Streams of one app may lead to the same query, which must see each message reach them all before the next.
    const bool shares_an_app =
        targets.size() > 1 && std::ranges::adjacent_find(targets, {}, &Target::app) != targets.end();
    if (run && (run != &targets || shares_an_app)) end_run(*run, record);
    run = &targets;
    size_t added = 0;
    try {
      for (Target* target : targets) {
        if (!target->buffer) target->buffer = std::make_unique<EventBuffer>(target->stream->schema);
        target->buffer->add_map(0, message.payload, absence);
        ++added;
      }
    } catch (const Error&) {  // it enters all of its streams, or none
      while (added > 0) targets[--added]->buffer->remove_last();
      throw;
    }
    return ok();
  });
  if (run) end_run(*run, record);
}

void EventMapper::end_run(const Targets& targets, Encoder& record) {
  for (const Target* target : targets) {
    if (!target->buffer) continue;
    if (const Events events = target->buffer->events(); events.size > 0) {
      record.count(target->app);
      record(target->stream->name);
      write_events(events, 0, events.size, record);
    }
    target->buffer->clear();
  }
}

Buffer outbox_heading(const query::Stream& stream, std::string_view channel) {
  Buffer heading;
  Encoder out(heading);
  out(stream.type_name, channel);
  out.count(stream.schema.size());
  for (const Attribute& attribute : stream.schema) out(attribute.name);
  return heading;
}

void read_outbox_entries(std::string_view entries, Batch& batch) {
  Arena& arena = batch.arena();
  for (Decoder in(arena.copy(entries)); !in.done();) {
    const Value metadata =
        arena.map({{"sag.type", in.read<std::string_view>()}, {"sag.channel", in.read<std::string_view>()}});
    const auto names = arena.allocate<Value>(in.length());
    for (Value& name : names) name = in.read<std::string_view>();
    const Events events = read_events(in, arena);
    const size_t width = names.size();
    const auto fields = arena.allocate<Field>(events.size * width);
    for (size_t c = 0; c < width; ++c) {
      const Column column = events.columns[c];
      with_type(column.type, [&]<class T>(T) {
        for (size_t row = 0; row < events.size; ++row)
          fields[row * width + c] = {names[c], column.is_null(row) ? Value() : Value(column.as<T>()[row])};
      });
    }
    for (size_t row = 0; row < events.size; ++row)
      batch.add({Value::map(fields.subspan(row * width, width)), metadata});
  }
}

}  // namespace catena::chains
