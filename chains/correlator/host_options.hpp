// The host plug-ins, which start a chain, and their options.
#pragma once

#include <catena/options.hpp>

namespace catena::chains {

struct HostOptions {
  enum Sort { event_map, event_string, passthrough } sort = event_map;

  std::string default_type, default_channel, timestamp_field;
  std::vector<std::string> channels;
  bool allows_missing = false, allows_future = false;
  bool unused_extra_fields = true, unused_loopback = false;
  std::string unused_description, unused_address;

  /// Those that the chain's own transport reads. A message that still has one of them is not sent back there.
  std::vector<std::string> source_channels;

  /// `checked` comes from check_options().
  void assign(Value checked);
};

/// By HostOptions::Sort.
std::span<const catena_plugin> host_plugins();

}  // namespace catena::chains
