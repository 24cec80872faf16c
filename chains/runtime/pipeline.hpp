// The part of a chain between its transport and the correlator. A reload can replace it under a running transport.
#pragma once

#include "chains/correlator/event_map.hpp"
#include "chains/plugins/instance.hpp"

namespace catena::chains {

struct Pipeline {
  std::string chain;
  Runtime* runtime = nullptr;
  Element host_element;
  EventMapOptions host;
  // Each in the order in which it runs.
  std::vector<std::unique_ptr<Instance>> decoders, encoders;
  std::string fingerprint;
  size_t batch_limit = 1024;
  bool has_own_plugins = false;  // the user's, of which nothing is known

  /// Runs the decoders from `first_stage` on, and hands what is left to the correlator.
  void decode(Batch batch, size_t first_stage) const;
  void encode(Batch& batch) const;

  /// Calls `action` on the instances for both directions.
  template <class Action>
  void for_each_codec(Action action) const {
    for (const auto* codecs : {&decoders, &encoders}) {
      for (const std::unique_ptr<Instance>& codec : *codecs) action(*codec);
    }
  }
};

}  // namespace catena::chains
