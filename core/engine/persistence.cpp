#include "core/engine/persistence.hpp"

#include <fmt/ranges.h>

#include <set>

#include "core/engine/identity.hpp"
#include "core/query/explain.hpp"

namespace catena::engine {
namespace {

using state::SavedElement;

SavedElement element(SavedElement::Role role, std::string_view name, Schema columns = {}, std::string variant = {}) {
  SavedElement made;
  made.role = role;
  made.name = name;
  made.columns = std::move(columns);
  made.variant = std::move(variant);
  return made;
}

SavedElement identify(const query::Store& table) {
  SavedElement made = element(SavedElement::table, "rows", table.saved_as);
  std::set<std::string> key;
  for (const size_t column : table.primary_key) key.insert(table.saved_as[column].name);
  key.erase(std::string(query::Rollup::unit_column));
  made.grouping = fmt::format("{}", fmt::join(key, ", "));
  return made;
}

// All that the state of an aggregate over a window depends on, besides the window. None if there is no window.
std::optional<std::string> window_variant(const query::Plan& plan, const query::Query& query) {
  const std::string kinds = query.selection.kinds.expired ? " with expired events" : "";
  if (query.join) return describe_condition(*query.join) + kinds;
  if (query.pattern) return std::nullopt;
  const query::Input& input = query.inputs[0];
  if (const auto& named = plan.streams[input.stream].window) {
    return fmt::format("{} current {} expired {} {}", named->call.callee->name, named->kinds.current,
                       named->kinds.expired, describe(input.steps));
  }
  if (!input.window()) return std::nullopt;
  return describe(std::span(input.window() + 1, input.steps.data() + input.steps.size())) + kinds;
}

SavedElement identify(const Aggregator::Entry& entry, const query::Selection& selection,
                      const std::optional<std::string>& variant) {
  const bool follows_window = variant && !entry.type->is_forever;
  SavedElement made = follows_window ? element(SavedElement::window_aggregate, entry.call->name, {}, *variant)
                                     : element(SavedElement::running_aggregate, entry.call->name);
  made.grouping = canonical(selection.group_by);
  made.columns = typed_parts(*entry.call, selection.group_by);
  return made;
}

SavedElement identify(const RateLimiter& limiter, const query::Query& query) {
  const query::syntax::OutputRate& rate = query.rate.value();
  SavedElement made = element(
      SavedElement::held,
      fmt::format("output {} by {}", query::syntax::pick_names[rate.pick], rate.counts_events ? "events" : "time"),
      limiter.held_columns(), limiter.variant());
  if (rate.pick != query::syntax::OutputRate::all) made.grouping = canonical(query.selection.group_by);
  return made;
}

// Returns whether the input has a window.
bool show_again(const Pipeline::Input& input, const NamedWindow* named) {
  if (input.side) input.side->is_replaying = true;
  if (input.window) input.window->show_again();
  if (named) named->show_again();
  if (input.side) input.side->is_replaying = false;
  return input.window || named;
}

template <class Saved>
void forget_stale(std::vector<Saved>& removed, Time now) {
  std::erase_if(removed,
                [&](const Saved& each) { return after(each.removed_at, state::removed_state_lifetime) <= now; });
}

}  // namespace

Persistence::Persistence(const query::Plan& plan, Graph& graph, Context& context)
    : plan_(plan), graph_(graph), context_(context) {
  for (size_t i = 0; i < plan.streams.size(); ++i) {
    const query::Stream& stream = plan.streams[i];
    if (stream.window) {
      begin({stream.name, "a named window", "", stream.name, "", {}, {}}, stream.at).named_window = &graph.extras[i];
      enlist(*graph.extras[i].window, element(SavedElement::window, stream.window->call.callee->name, stream.schema));
    } else if (stream.trigger) {
      begin({stream.name, "a trigger", "", stream.name, "", {}, {}}, stream.at);
      enlist(*graph.extras[i].trigger, element(SavedElement::schedule, stream.trigger->period ? "period"
                                                                       : stream.trigger->cron ? "cron"
                                                                                              : "start"));
    }
  }
  for (Table& table : graph.stores) {
    if (table.plan.sort != query::Store::table || table.remote) continue;
    begin({table.plan.name, "a table", "", table.plan.name, "", {}, {}}, table.plan.at);
    enlist(table, identify(table.plan));
  }
  const Identities identities(plan);
  for (Pipeline& query : graph.queries) {
    begin(identities.of(query.plan), query.plan.at).query = &query;
    enlist(query);
  }
}

Persistence::Live& Persistence::begin(state::QueryIdentity identity, const Span& at) {
  outline_.push_back({std::move(identity), never, {}});
  return live_.emplace_back(Live{at});
}

void Persistence::enlist(Element& holder, SavedElement description) {
  live_.back().elements.push_back(&holder);
  outline_.back().elements.push_back(std::move(description));
}

void Persistence::enlist(Pipeline& operators) {
  const query::Query& query = operators.plan;
  if (query.partition) enlist_keys(query, graph_.partitions[*query.partition]);
  for (size_t i = 0; i < query.inputs.size(); ++i) {
    const Pipeline::Input& input = operators.inputs[i];
    for (const auto& [step, reorderer] : input.reorderers)
      enlist(*reorderer, element(SavedElement::held, step->expression.callee->name, step->input,
                                 fmt::format("{} {}", i, canonical(step->expression.operands[0]))));
    const query::Step* window = query.inputs[i].window();
    const char* side = !query.join ? "" : query.join->sides[0].input == i ? "left" : "right";
    if (input.window)
      enlist(*input.window, element(SavedElement::window, window->expression.callee->name, window->input, side));
  }
  if (query.pattern)
    enlist(*operators.matcher, element(SavedElement::pattern, query.pattern->shape, operators.matcher->held_columns()));
  if (query.rollup) {
    Table& table = graph_.stores[query.change.value().table];
    SavedElement periods = identify(table.plan);
    periods.grouping += " by " + canonical(query.rollup->time);
    enlist(table, periods);
    // Each unit is listed, so that an edit says which are new. They all save the time of the next purge.
    for (const query::Rollup::Unit unit : query.rollup->units)
      enlist(*operators.rollup,
             element(SavedElement::schedule, fmt::format("periods of {}", query::Rollup::unit_names[unit])));
  }
  if (operators.limiter) enlist(*operators.limiter, identify(*operators.limiter, query));
  if (!operators.aggregator) return;
  for (const Aggregator::Entry& entry : operators.aggregator->entries)
    enlist(*entry.aggregate, identify(entry, query.selection, window_variant(plan_, query)));
}

// A partition has no identity of its own, so what it knows of its keys is saved with each query that depends on that.
void Persistence::enlist_keys(const query::Query& query, Graph::Partition& partition) {
  for (const query::Input& input : query.inputs) {
    const auto entrance = partition.entrances.find(input.stream);
    if (entrance != partition.entrances.end() && entrance->second.broadcaster)
      enlist(*entrance->second.broadcaster, element(SavedElement::partition_keys, "partition keys"));
  }
  if (partition.purger) enlist(*partition.purger, element(SavedElement::schedule, "purge"));
}

state::Snapshot Persistence::save(const App::Part& part) {
  state::Snapshot snapshot{context_.now, context_.random_seed, context_.random_draws, {}};
  for (size_t q = 0; q < live_.size(); ++q) {
    Live& live = live_[q];
    const auto number = live.query ? std::optional<size_t>(&live.query->plan - plan_.queries.data()) : std::nullopt;
    if (number ? !part.has_query(*number) : !part.has_the_rest) continue;
    snapshot.queries.emplace_back(outline_[q]).number = number;
    std::vector<SavedElement>& saved = snapshot.queries.back().elements;
    for (size_t e = 0; e < saved.size(); ++e) live.elements[e]->save(saved[e], {part.owner, part.owners});
    forget_stale(live.removed, context_.now);
    if (part.owner == 0) std::ranges::copy(live.removed, std::back_inserter(saved));
  }
  forget_stale(removed_, context_.now);
  if (part.has_the_rest) std::ranges::copy(removed_, std::back_inserter(snapshot.queries));
  std::erase_if(snapshot.queries, [](const state::SavedQuery& query) { return query.elements.empty(); });
  return snapshot;
}

void Persistence::restore(const state::Snapshot& snapshot, state::Migration migration) {
  context_.now = snapshot.now;
  context_.random_seed = snapshot.random_seed;
  context_.random_draws = snapshot.random_draws;
  removed_ = std::move(migration.removed);
  std::set<const Graph::Extras*> kept_windows;
  for (size_t q = 0; q < live_.size(); ++q) {
    Live& live = live_[q];
    state::Migration::Query& moves = migration.queries[q];
    // What has been summed over a named window holds only as long as the window's rows do.
    const auto is_lost = [&](const query::Input& input) {
      return plan_.streams[input.stream].window && !kept_windows.contains(&graph_.extras[input.stream]);
    };
    for (size_t e = 0; live.query && e < moves.elements.size(); ++e) {
      if (outline_[q].elements[e].role != SavedElement::window_aggregate) continue;
      if (!moves.elements[e].source || std::ranges::any_of(live.query->plan.inputs, is_lost))
        moves.elements[e] = {nullptr, true};
    }
    for (size_t e = 0; e < moves.elements.size(); ++e) {
      if (moves.elements[e].source) live.elements[e]->load(*moves.elements[e].source);
    }
    live.removed = std::move(moves.removed);
    if (live.named_window && moves.elements[0].source) kept_windows.insert(live.named_window);
    context_.rebuilding = true;
    if (live.named_window) live.named_window->window->show_again();
    if (live.query) rebuild(*live.query, moves);
    context_.rebuilding = false;
  }
  for (Graph::Partition& partition : graph_.partitions) adopt_keys(partition);
}

// A broadcast or a purge that an edit has brought must know of the keys that have state already.
void Persistence::adopt_keys(Graph::Partition& partition) {
  for (Slot slot = 0; slot < partition.keys.table().slot_limit(); ++slot) {
    if (partition.purger) partition.purger->adopt(slot);
    for (const auto& [stream, entrance] : partition.entrances) {
      if (entrance.broadcaster) entrance.broadcaster->add(slot);
    }
  }
}

// Fills the indexes of a join from its windows, and then new aggregates from the first window that sets the query off.
void Persistence::rebuild(Pipeline& query, const state::Migration::Query& moves) {
  for (const Pipeline::Input& input : query.inputs) {
    if (input.window && input.side) input.window->show_again();
  }
  if (!query.aggregator) return;
  std::vector<Aggregator::Entry>& entries = query.aggregator->entries;
  const auto aggregate_moves = std::span(moves.elements).last(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) entries[i].is_rebuilding = aggregate_moves[i].rebuild;
  for (size_t i = 0; i < query.plan.inputs.size() && std::ranges::any_of(entries, &Aggregator::Entry::is_rebuilding);
       ++i) {
    const auto is_passive = [&](const query::Join::Side& side) { return side.input == i && !side.triggers; };
    if (query.plan.join && std::ranges::any_of(query.plan.join->sides, is_passive)) continue;
    if (show_again(query.inputs[i], graph_.extras[query.plan.inputs[i].stream].keeper)) break;
  }
  for (Aggregator::Entry& entry : entries) entry.is_rebuilding = false;
  query.aggregator->find_owners_of_groups();
}

}  // namespace catena::engine
