// The texts by which a query's saved state is known again. Changing them changes the state format.
#pragma once

#include "core/query/plan.hpp"
#include "core/state/snapshot.hpp"

namespace catena::engine {

state::QueryIdentity identify(const query::Plan& plan, const query::Query& query);
std::string describe_condition(const query::Join& join);
/// The attributes that an aggregate reads, its result, its group's keys, and the numbers written in it. Canonical text
/// has no types, so only these tell `v * 1000` from `v * 1000L`.
Schema typed_parts(const query::Expr& aggregate, const std::vector<query::Expr>& group_by);

/// Whether the partition's streams give keys of different sorts, which are then compared as text.
bool has_mixed_keys(const query::Partition& partition);

}  // namespace catena::engine
