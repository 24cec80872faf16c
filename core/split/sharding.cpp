#include "core/split/sharding.hpp"

#include <set>

#include "core/split/units.hpp"

namespace catena::parallel {
namespace {

using query::Plan;

// Events arise in it, so all that reads it is in one unit.
bool is_fed_from_within(const query::Stream& stream) {
  return stream.is_inserted_into || stream.trigger || stream.window || stream.faults || stream.name.starts_with('!');
}

std::string name_of(const query::Stream& stream, const std::optional<Route>& route) {
  if (!route) return stream.name + " in one shard";
  if (route->key) return stream.name + " by " + canonical(*route->key);
  return stream.name + (route->way == Route::broadcast ? " in every shard" : " in any shard");
}

class LaneFinder {
 public:
  explicit LaneFinder(const Plan& plan) : plan_(plan) {}

  Lane& lane_for(size_t stream, const std::optional<Route>& route) {
    const std::string name = name_of(plan_.streams[stream], route);
    return lanes.try_emplace({stream, name}, Lane{stream, name, !route, route.value_or(Route())}).first->second;
  }

  void add(const Unit& unit, const std::optional<Routes>& routes) {
    std::set<size_t> streams;
    for (const size_t query : unit)
      std::ranges::copy(streams_of(plan_.queries[query]), std::inserter(streams, streams.end()));
    for (const size_t stream : streams) {
      if (plan_.streams[stream].partition) continue;
      Lane& lane = lane_for(stream, routes ? std::optional(routes->at(stream)) : std::nullopt);
      lane.queries.insert(lane.queries.end(), unit.begin(), unit.end());
      if (is_fed_from_within(plan_.streams[stream])) lane.is_original = true, has_original.insert(stream);
    }
  }

  std::map<std::pair<size_t, std::string>, Lane> lanes;
  std::set<size_t> has_original;

 private:
  const Plan& plan_;
};

}  // namespace

Sharding::Sharding(const Plan& plan, const std::string& tie) : reasons(plan.queries.size()) {
  LaneFinder finder(plan);
  for (const Unit& unit : find_units(plan)) {
    std::string reason = tie;
    for (size_t i = 0; i < unit.size() && reason.empty(); ++i) reason = tie_of(plan, plan.queries[unit[i]]);
    std::optional<Routes> routes;
    try {
      if (reason.empty()) routes = find_routes(plan, unit);
    } catch (const Unsplittable& unsplittable) {
      reason = unsplittable.reason;
    }
    finder.add(unit, routes);
    for (const size_t query : unit) reasons[query] = reason;
  }
  for (size_t i = 0; i < plan.streams.size(); ++i) {
    if (plan.streams[i].partition || finder.has_original.contains(i)) continue;
    const bool is_home = !tie.empty() || is_fed_from_within(plan.streams[i]);
    finder.lane_for(i, is_home ? std::nullopt : std::optional(Route())).is_original = true;
  }
  for (auto& [key, lane] : finder.lanes) {
    std::ranges::sort(lane.queries);
    if (!lane.is_home && lane.route.way != Route::broadcast)
      lane.filters = leading_filters(plan, lane.queries, lane.stream);
    lanes.push_back(std::move(lane));
  }
}

Plan Sharding::plan_for(const Plan& plan, size_t shard) const {
  Plan copy = plan;
  for (const Lane& lane : lanes) {
    const size_t number = lane.is_original ? lane.stream : copy.streams.size();
    if (!lane.is_original) {
      const query::Stream& original = plan.streams[lane.stream];
      copy.add(query::Stream{original.name, original.at, original.schema, {}, false, true, original.type_name});
    }
    copy.streams.add_name(copy.streams[number].lane = lane.name, number);
    const auto redirect = [&](size_t& stream) { stream = stream == lane.stream ? number : stream; };
    for (const size_t each : lane.queries) {
      query::Query& query = copy.queries[each];
      for (query::Input& input : query.inputs) redirect(input.stream);
      if (!query.partition) continue;
      for (query::Partition::Key& key : copy.partitions[*query.partition].keys) redirect(key.stream);
    }
  }
  std::vector<size_t> queries;
  for (size_t i = 0; i < reasons.size(); ++i) {
    if (shard == home_shard || reasons[i].empty()) queries.push_back(i);
  }
  return part_of(copy, queries, shard == home_shard);
}

}  // namespace catena::parallel
