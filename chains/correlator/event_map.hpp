// apama.eventMap, the host plug-in: a message whose payload is a map becomes an event, and the other way round.
#pragma once

#include <catena/batch.hpp>
#include <catena/options.hpp>

#include "chains/correlator/apps.hpp"
#include "core/engine/event_buffer.hpp"

namespace catena::chains {

struct EventMapOptions {
  static constexpr auto spec() {
    using Self = EventMapOptions;
    return catena::spec(
        "apama.eventMap", "Turns maps into events of a stream, and a stream's events into maps.",
        option("defaultEventType", &Self::default_type, "The stream for messages with no sag.type."),
        option("defaultChannel", &Self::default_channel, "The channel for messages with no type and no sag.channel."),
        option("subscribeChannels", &Self::channels,
               "The channels whose events enter the chain. By default, its name."),
        option("allowMissing", &Self::allows_missing, "An absent or null field is null, and not an error."),
        option("extraFields", &Self::unused_extra_fields, "Has no effect: unknown fields are ignored."),
        option("suppressLoopback", &Self::unused_loopback, "Has no effect: no transport here echoes."),
        option("description", &Self::unused_description, "A label. Has no effect."),
        option("remoteAddress", &Self::unused_address, "A label. Has no effect."));
  }

  std::string default_type, default_channel;
  std::vector<std::string> channels;
  bool allows_missing = false;
  bool unused_extra_fields = true, unused_loopback = false;
  std::string unused_description, unused_address;
};

const catena_plugin& event_map_plugin();

/// Towards the host: sorts messages into runs of events for one stream, and writes those into a journal record.
class EventMapper {
 public:
  explicit EventMapper(const Apps& apps);

  /// Rejects what does not fit, and leaves in the batch what does.
  void convert(Batch& batch, const EventMapOptions& options, Encoder& record);

  bool has_type(std::string_view type) const { return by_type_.contains(type); }
  std::string suggest_type(std::string_view written) const;

 private:
  struct Target {
    size_t app;
    const query::Stream* stream;
    std::unique_ptr<EventBuffer> buffer;  // made on first use
  };
  using Targets = std::vector<Target*>;

  const Targets& route(const Message& message, const EventMapOptions& options);
  void end_run(const Targets& targets, Encoder& record);

  std::vector<std::unique_ptr<Target>> targets_;
  TextMap<Targets> by_type_, by_channel_;
  const TextMap<Targets>::value_type* last_type_ = nullptr;
};

/// Towards the transport: what goes ahead of each block of events in an outbox.
Buffer outbox_heading(const query::Stream& stream, std::string_view channel);
/// Adds a message for each event in these outbox entries.
void read_outbox_entries(std::string_view entries, Batch& batch);

}  // namespace catena::chains
