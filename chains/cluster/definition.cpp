#include "chains/cluster/definition.hpp"

#include <set>

#include "chains/cluster/redaction.hpp"
#include "chains/cluster/shelf.hpp"

namespace catena::cluster {
namespace {

using chains::Apps;

struct Definition {
  std::vector<state::SavedApp> apps;
  std::vector<std::string> resets;

  void persist(auto& archive) { archive(apps, resets); }
};

// By what a query is known as, which is its target and its name, and by stream: the lane, and the query.
using Seats = std::map<std::pair<std::string, std::string>, std::pair<std::string, const query::Query*>>;

Seats seats_in(const query::Plan& plan) {
  Seats seats;
  for (const parallel::Lane& lane : sharding_of(plan).lanes) {
    for (const size_t number : lane.queries) {
      const query::Query& query = plan.queries[number];
      const std::string& stream = plan.streams[lane.stream].name;
      if (!query.name.empty()) seats.insert({{"the query " + query.name, stream}, {lane.name, &query}});
      if (!plan.target_of(query).starts_with('#')) seats.insert({{plan.target_of(query), stream}, {lane.name, &query}});
    }
  }
  return seats;
}

// Events that are on their way go by the app's name.
void check_not_renamed(const Apps::Entry& newcomer, const Apps& before, const Apps& after, Report& report) {
  for (const Apps::Entry& old : before.entries) {
    if (find_app(after, old.source.name)) continue;
    for (const query::Stream& stream : newcomer.app.plan().streams) {
      if (stream.partition || !old.app.plan().find_stream(stream.name)) continue;
      return report.error(stream.at,
                          fmt::format("the cluster has this stream in the app '{}', and this app is named '{}'",
                                      old.source.name, newcomer.source.name),
                          fmt::format("keep the name, with @app:name('{}')", old.source.name));
    }
  }
}

// What the shards hold is not known here, so every element is taken to have some state.
void check_edit(const std::vector<state::SavedApp>& sources, const Apps& after,
                const std::vector<std::string>& resets) {
  Apps before = Apps::compile(sources, &after);
  std::vector<state::SavedApp> saved = before.save();
  for (state::SavedApp& app : saved) {
    for (state::SavedQuery& query : app.snapshot.queries) {
      for (state::SavedElement& element : query.elements) element.key_count = 1;
    }
  }
  after.check_restore(saved, resets);
  check_lanes(before, after, resets);
}

}  // namespace

const Apps::Entry* find_app(const Apps& apps, std::string_view name) {
  const auto found = std::ranges::find(
      apps.entries, name, [](const Apps::Entry& each) -> auto& { return each.source.name; });
  return found == apps.entries.end() ? nullptr : &*found;
}

parallel::Sharding sharding_of(const query::Plan& plan) {
  const bool is_linked = std::ranges::any_of(plan.streams, [](const query::Stream& stream) {
    return std::ranges::any_of(stream.sources, is_in_memory) || std::ranges::any_of(stream.sinks, is_in_memory);
  });
  return {plan, is_linked ? "the app has an inMemory source or sink" : ""};
}

Apps apps_for(size_t shard, const Apps& whole) {
  return whole.replan(
      [&](const Apps::Entry& entry) { return sharding_of(entry.app.plan()).plan_for(entry.app.plan(), shard); });
}

std::vector<state::SavedApp> sources_of(const Apps& apps) {
  std::vector<state::SavedApp> sources;
  for (const Apps::Entry& entry : apps.entries) sources.push_back(without_secrets(entry.source));
  return sources;
}

bool have_same_sources(std::span<const state::SavedApp> saved, std::span<const state::SavedApp> sources) {
  const auto is_same = [](const state::SavedApp& a, const state::SavedApp& b) {
    return std::tie(a.name, a.text, a.properties) == std::tie(b.name, b.text, b.properties);
  };
  return std::ranges::equal(saved.subspan(std::ranges::count_if(saved, &state::SavedApp::is_removed)), sources,
                            is_same);
}

void check_lanes(const Apps& before, const Apps& after, const std::vector<std::string>& resets) {
  Report report;
  for (const Apps::Entry& entry : after.entries) {
    const Apps::Entry* const old = find_app(before, entry.source.name);
    if (!old) {
      check_not_renamed(entry, before, after, report);
      continue;
    }
    const query::Plan& plan = entry.app.plan();
    const Seats earlier = seats_in(old->app.plan());
    std::set<std::string> excused(resets.begin(), resets.end());
    for (const auto& [seat, now] : seats_in(plan)) {
      const auto& [lane, query] = now;
      const auto then = earlier.find(seat);
      const std::string label = plan.label_of(*query);
      if (then == earlier.end() || then->second.first == lane || !excused.insert(label).second) continue;
      report.error(query->at,
                   fmt::format("the cluster runs '{}' on {}, and this edit would run it on {}, away from its state",
                               label, then->second.first, lane),
                   fmt::format("undo it, or start it afresh with --reset '{}'", label));
    }
  }
  report.throw_errors();
}

std::vector<std::string> enrol(Link& link, const Topic& topic, const Apps& apps,
                               const std::vector<state::SavedApp>& sources, const std::vector<std::string>& resets) {
  Shelf shelf(topic, 0);
  link.read(topic.name, {{0}}, [&](const Record& record) { shelf.load(record); });
  const std::string bytes = shelf.take_loaded();
  const Definition own{sources, resets};
  if (!bytes.empty()) {
    const auto current = Decoder(bytes).read<Definition>();
    if (have_same_sources(current.apps, own.apps)) {
      if (!resets.empty() && !std::ranges::is_permutation(resets, current.resets))
        throw Mistakes({}, "in a cluster, --reset acts only together with an edit of the app");
      return current.resets;
    }
    check_edit(current.apps, apps, resets);
  }
  Buffer stored;
  Encoder{stored}(own);
  do {
    shelf.replace(link.intake(), stored.view());
  } while (link.intake().commit() != Transaction::committed);
  return resets;
}

}  // namespace catena::cluster
