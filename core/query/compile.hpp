// SiddhiQL text to a typed plan. Nothing here runs a query.
#pragma once

#include "core/query/catalog.hpp"
#include "core/support/placeholders.hpp"

namespace catena::query {

/// Adds every mistake that it can find to `report`. The plan is usable only if there were none.
Plan compile(const SourcePtr& source, const Lookup& properties, const Catalog& catalog, Report& report);

}  // namespace catena::query
