// Turns the @source and @sink annotations of apps into the managers and chains that YAML could have described.
#pragma once

#include "chains/endpoints/endpoint.hpp"

namespace catena::chains {

/// Notes every mistake in `report`. inMemory needs no chain: see links.hpp.
void add_endpoint_chains(const Apps& apps, Configuration& configuration, Report& report);

namespace endpoints {

// Each adds what it makes to the configuration. Those that take one endpoint throw Mistakes.
void add_kafka(const Endpoint& endpoint, Configuration& configuration);
void add_mqtt(const Endpoint& endpoint, Configuration& configuration, Report& report);
/// All at once, since a source leaves out what the sinks write.
void add_files(std::span<const Endpoint> all, Configuration& configuration, Report& report);
/// All at once, since sources share ports, and requests and responses share chains.
void add_http(std::span<const Endpoint> all, Configuration& configuration, Report& report);

}  // namespace endpoints
}  // namespace catena::chains
