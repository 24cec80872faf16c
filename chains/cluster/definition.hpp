// The apps that a cluster runs: how they are shared out, and whether a node's own may follow them.
#pragma once

#include "chains/cluster/topics.hpp"
#include "chains/correlator/apps.hpp"
#include "core/split/sharding.hpp"

namespace catena::cluster {

/// nullptr if there is none.
const chains::Apps::Entry* find_app(const chains::Apps& apps, std::string_view name);

parallel::Sharding sharding_of(const query::Plan& plan);
/// The apps as one shard runs them, with no state.
chains::Apps apps_for(size_t shard, const chains::Apps& whole);

/// The text and the properties of each, as they may be kept in Kafka: without sources, sinks or passwords.
std::vector<state::SavedApp> sources_of(const chains::Apps& apps);
bool have_same_sources(std::span<const state::SavedApp> saved, std::span<const state::SavedApp> sources);

/// Throws Mistakes if a query that stays would have its events in other shards than before, unless it is in `resets`.
void check_lanes(const chains::Apps& before, const chains::Apps& after, const std::vector<std::string>& resets);

/// Makes these the cluster's apps, or throws Mistakes if they cannot follow those that it has. Returns the resets that
/// go with this version, which an earlier node may have given.
std::vector<std::string> enrol(Link& link, const Topic& topic, const chains::Apps& apps,
                               const std::vector<state::SavedApp>& sources, const std::vector<std::string>& resets);

}  // namespace catena::cluster
