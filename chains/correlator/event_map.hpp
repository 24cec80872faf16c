// Turns incoming messages into events, for apama.eventMap and apama.eventString.
#pragma once

#include <catena/batch.hpp>

#include "chains/correlator/apps.hpp"
#include "chains/correlator/host_options.hpp"
#include "core/engine/event_buffer.hpp"

namespace catena::chains {

inline constexpr uint64_t most_hops = 1000;

/// How many responses and inMemory links separate a message from an input. Throws an Error past the limit.
uint64_t hops_of(const Message& message);
/// Whether it is a 2xx response, which is just counted if nothing takes it.
bool is_unwanted_success(const Message& message);

/// Sorts messages into runs of events for one stream, and writes those into a journal record.
class EventMapper {
 public:
  explicit EventMapper(const Apps& apps);

  /// Rejects what does not fit, and leaves in the batch what does.
  void convert(Batch& batch, const HostOptions& options, Encoder& record);

  bool has_type(std::string_view type) const { return by_type_.contains(type); }
  bool has_channel(std::string_view channel) const { return by_channel_.contains(channel); }
  std::string suggest_type(std::string_view written) const;

 private:
  struct Target {
    size_t app;
    const query::Stream* stream;
    bool plays_back;
    std::unique_ptr<EventBuffer> buffer;  // made on first use
  };
  using Targets = std::vector<Target*>;

  /// nullptr if the message is to be dropped.
  const Targets* route(const Message& message, const HostOptions& options);
  void end_run(const Targets& targets, uint64_t hops, bool has_times, Encoder& record);

  std::vector<std::unique_ptr<Target>> targets_;
  std::vector<Column> columns_;
  TextMap<Targets> by_type_, by_channel_;
  const TextMap<Targets>::value_type* last_type_ = nullptr;
};

}  // namespace catena::chains
