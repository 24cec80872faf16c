#include "chains/correlator/event_map.hpp"

#include <catena/path.hpp>

#include "chains/correlator/event_block.hpp"
#include "chains/correlator/header_matcher.hpp"
#include "chains/correlator/live_clock.hpp"

namespace catena::chains {

namespace {

// An app's clock never goes back, and is saved, so one time that is far ahead would stall its windows for good.
Time latest_time(const HostOptions& options) {
  constexpr Time day = Time{24} * 3600 * 1000;
  return options.timestamp_field.empty() || options.allows_future ? never : LiveClock().now() + day;
}

Time time_of(const Message& message, const Path& path, Time latest) {
  constexpr Time year_10000 = 253'402'300'800'000;
  const Value* const found = path.find(message);
  if (!found || found->is_null()) throw Error("it has no time at {}", path.written());
  const Time time = found->is(Kind::integer) ? found->integer()
                    : found->is_string()     ? parse_number<Time>(found->text()).value_or(-1)
                                             : -1;
  if (time < 0 || time >= year_10000)
    throw Error("{} must be whole milliseconds since 1970, before the year 10000", path.written());
  if (time > latest) {
    throw Error("{} is more than a day in the future; if that is meant, set allowFutureTimes or timestamp.allow.future",
                path.written());
  }
  return time;
}

}  // namespace

uint64_t hops_of(const Message& message) {
  const Value hops = message.metadata["sag.hops"];
  if (!hops.is(Kind::integer)) return 0;
  if (std::cmp_greater(hops.integer(), most_hops)) throw Error("it was fed back more than {} times", most_hops);
  return std::max<int64_t>(hops.integer(), 0);
}

bool is_unwanted_success(const Message& message) {
  const Value status = message.metadata["http"]["statusCode"];
  return status.is(Kind::integer) && status.integer() / 100 == 2;
}

EventMapper::EventMapper(const Apps& apps) {
  for (size_t app = 0; app < apps.entries.size(); ++app) {
    for (const query::Stream& stream : apps.entries[app].app.plan().streams) {
      if (stream.partition) continue;
      Target* const target =
          targets_.emplace_back(std::make_unique<Target>(Target{app, &stream, apps.entries[app].plays_back(), nullptr}))
              .get();
      by_type_[stream.name].push_back(target);
      by_type_[apps.entries[app].address_of(stream)].push_back(target);
      if (stream.type_name != stream.name) by_type_[stream.type_name].push_back(target);
      for (const std::string& channel : stream.subscribes) by_channel_[channel].push_back(target);
      if (std::ranges::count(stream.subscribes, stream.name) == 0) by_channel_[stream.name].push_back(target);
    }
  }
}

std::string EventMapper::suggest_type(std::string_view written) const {
  return suggest(written, targets_, [](const auto& target) { return target->stream->type_name; });
}

const EventMapper::Targets* EventMapper::route(const Message& message, const HostOptions& options) {
  const auto given = [&](std::string_view key, std::string_view fallback) {
    const Value value = message.metadata[key];
    if (!value.is_null() && !value.is_string()) throw Error("{} must be text, not {}", key, describe(value.kind()));
    return value.is_null() ? fallback : value.text();
  };
  if (const std::string_view type = given("sag.type", options.default_type); !type.empty()) {
    if (last_type_ && last_type_->first == type) return &last_type_->second;
    const auto found = by_type_.find(type);
    if (found == by_type_.end()) throw Error("there is no stream of the type {}", quote(type));
    return &(last_type_ = &*found)->second;
  }
  const std::string_view channel = given("sag.channel", options.default_channel);
  if (const auto found = by_channel_.find(channel); found != by_channel_.end()) return &found->second;
  if (is_unwanted_success(message)) return nullptr;
  if (channel.empty()) throw Error("the message has no sag.type, and the chain no defaultEventType");
  throw Error("no stream subscribes to the channel {}", quote(channel));
}

void EventMapper::convert(Batch& batch, const HostOptions& options, Encoder& record) {
  const auto absence = options.allows_missing ? EventBuffer::Absence::allowed : EventBuffer::Absence::refused;
  const bool has_times = !options.timestamp_field.empty();
  const std::optional<Path> time_path = has_times ? std::optional(Path(options.timestamp_field)) : std::nullopt;
  const Time latest = latest_time(options);
  const auto first = std::ranges::find_if(batch, [](const Message& each) { return !each.payload.is_null(); });
  const bool has_rows = first != batch.end() && first->metadata.find("csv");
  HeaderMatcher headers;
  const Targets* run = nullptr;
  uint64_t run_hops = 0;
  batch.transform([&](const Message& message) {
    const Targets* const found = route(message, options);
    if (!found) return drop();
    if (message.payload.is_null())
      return reject("its payload is null, as a tombstone's is, and an event must be a map");
    const Targets& targets = *found;
    const uint64_t hops = hops_of(message);
    const Time time =
        has_times && std::ranges::any_of(targets, &Target::plays_back) ? time_of(message, *time_path, latest) : 0;
    // Streams of one app may lead to the same query, which must see each message reach them all before the next.
    const bool shares_an_app =
        targets.size() > 1 && std::ranges::adjacent_find(targets, {}, &Target::app) != targets.end();
    if (run && (run != &targets || hops != run_hops || shares_an_app)) end_run(*run, run_hops, has_times, record);
    run = &targets;
    run_hops = hops;
    size_t added = 0;
    try {
      for (Target* target : targets) {
        if (!target->buffer) target->buffer = std::make_unique<EventBuffer>(target->stream->schema);
        const Value payload = has_rows ? headers.fit(message, target->stream->schema, batch.arena()) : message.payload;
        options.sort == HostOptions::event_string ? target->buffer->add(time, payload.items())
                                                  : target->buffer->add_map(time, payload, absence);
        ++added;
      }
    } catch (const Error&) {  // it enters all of its streams, or none
      while (added > 0) targets[--added]->buffer->remove_last();
      throw;
    }
    return ok();
  });
  if (run) end_run(*run, run_hops, has_times, record);
}

void EventMapper::end_run(const Targets& targets, uint64_t hops, bool has_times, Encoder& record) {
  for (const Target* target : targets) {
    if (!target->buffer) continue;
    if (const Events events = target->buffer->events(); events.size > 0) {
      start_run(record, target->app, hops, target->stream->name);
      columns_.assign(events.columns.begin(), events.columns.end());
      if (has_times && target->plays_back) columns_.emplace_back(events.times);
      write_events({events.size, columns_}, 0, events.size, record);
    }
    target->buffer->clear();
  }
}

}  // namespace catena::chains
