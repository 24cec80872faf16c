// Mistakes that show only when the parts of a configuration are put together.
#pragma once

#include "chains/runtime/chain_factory.hpp"

namespace catena::chains {

/// Throws Mistakes if some plug-in can never take what its neighbour gives.
void check_payloads(const Pipeline& pipeline, const Instance& transport);

/// Reports chains that name no stream, and warns of streams that nothing feeds and outputs that nothing takes.
void check_connections(const std::vector<Unit>& units, const Apps& apps, const Demand& demand, Report& report);

}  // namespace catena::chains
