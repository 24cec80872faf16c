#include "core/engine/persistence.hpp"

#include <set>

namespace catena::engine {
namespace {

using state::SavedElement;

std::string describe(std::span<const query::Step> steps) {
  constexpr std::string_view forms[] = {"[{}]", "#window.{}", "#{}"};
  std::string text;
  for (const query::Step& step : steps) text += fmt::format(fmt::runtime(forms[step.role]), canonical(step.expression));
  return text;
}

// The queries that feed this one through inner streams.
std::vector<const query::Query*> feeders_of(const query::Plan& plan, const query::Query& query) {
  std::vector<const query::Query*> found{&query};
  for (size_t i = 0; i < found.size(); ++i) {
    if (!plan.streams[found[i]->input].partition) continue;
    for (const query::Query& other : plan.queries) {
      if (other.output == found[i]->input && std::ranges::count(found, &other) == 0) found.push_back(&other);
    }
  }
  return {found.begin() + 1, found.end()};
}

// The key of the stream that a query reads, perhaps through inner streams; for a broadcast, all the keys.
std::span<const query::Partition::Key> keys_reaching(const query::Plan& plan, const query::Query& query,
                                                     const query::Partition& partition) {
  std::set<size_t> sources{query.input};
  for (const query::Query* feeder : feeders_of(plan, query)) sources.insert(feeder->input);
  const auto first =
      std::ranges::find_if(partition.keys, [&](const auto& key) { return sources.contains(key.stream); });
  return first == partition.keys.end() ? std::span(partition.keys) : std::span(&*first, 1);
}

void identify_partition(const query::Plan& plan, const query::Query& query, const query::Partition& partition,
                        state::QueryIdentity& identity) {
  std::set<std::string> keys;
  for (const query::Partition::Key& key : keys_reaching(plan, query, partition)) {
    const char* form = has_mixed_keys(partition) ? " as text" : "";
    keys.insert(key.value ? fmt::format("{} ({}{})", canonical(*key.value), name_of(key.value->type), form)
                          : "a range");
    for (const auto& [condition, label] : key.ranges)
      identity.steps += fmt::format(" {} as {:?}", canonical(condition), label);
  }
  for (const std::string& key : keys) identity.partition_key += (identity.partition_key.empty() ? "" : ", ") + key;
}

state::QueryIdentity identify(const query::Plan& plan, const query::Query& query) {
  const query::Selection& selection = query.selection;
  state::QueryIdentity identity{
      query.name, plan.streams[query.input].name, describe(query.steps), plan.target_of(query), "", {}, {}};
  for (const query::Query* feeder : feeders_of(plan, query)) {
    identity.feeders.push_back(plan.streams[feeder->input].name + describe(feeder->steps));
    identity.feeders.push_back(canonical(feeder->selection.outputs));
  }

  if (query.partition) identify_partition(plan, query, plan.partitions[*query.partition], identity);
  for (size_t i = 0; i < selection.outputs.size(); ++i) {
    identity.selection.push_back(canonical(selection.outputs[i]) + " as " + selection.schema[i].name);
  }
  identity.selection.push_back("group by " + canonical(selection.group_by));
  if (selection.having) identity.selection.push_back("having " + canonical(*selection.having));
  identity.selection.push_back(fmt::format("current {} expired {}", selection.kinds.current, selection.kinds.expired));
  return identity;
}

SavedElement element(SavedElement::Role role, std::string_view name, Schema columns = {}) {
  SavedElement made;
  made.role = role;
  made.name = name;
  made.columns = std::move(columns);
  return made;
}

SavedElement identify(const Aggregator::Entry& entry, const query::Selection& selection,
                      std::span<const query::Step> from_window) {
  const bool follows_window = !from_window.empty() && !entry.type->is_forever;
  SavedElement made =
      element(follows_window ? SavedElement::window_aggregate : SavedElement::running_aggregate, entry.call->name);
  made.grouping = canonical(selection.group_by);
  if (follows_window)
    made.variant = describe(from_window.subspan(1)) + (selection.kinds.expired ? " with expired events" : "");
  const auto note_column = [&](const Expr& part) {
    if (part.op == query::Op::attribute) made.columns.push_back({part.name, part.type});
  };
  walk(*entry.call, note_column);
  made.columns.push_back({entry.call->name, entry.call->type});  // 2 and 2L have the same text
  for (const Expr& key : selection.group_by) walk(key, note_column);
  return made;
}

template <class Saved>
void forget_stale(std::vector<Saved>& removed, Time now) {
  std::erase_if(removed,
                [&](const Saved& each) { return after(each.removed_at, state::removed_state_lifetime) <= now; });
}

}  // namespace

Persistence::Persistence(const query::Plan& plan, Graph& graph, Context& context) : context_(context) {
  for (size_t i = 0; i < plan.queries.size(); ++i) {
    const query::Query& query = plan.queries[i];
    Graph::Query& operators = graph.queries[i];
    state::SavedQuery& saved = outline_.emplace_back(state::SavedQuery{identify(plan, query), never, {}});
    Live& live = live_.emplace_back(Live{&operators, {}});
    const auto enlist = [&](Element* holder, SavedElement description) {
      live.elements.push_back(holder);
      saved.elements.push_back(std::move(description));
    };
    const std::span from_window(std::ranges::find(query.steps, query::Step::window, &query::Step::role),
                                query.steps.end());
    if (operators.broadcaster) enlist(operators.broadcaster, element(SavedElement::partition_keys, "partition keys"));
    if (operators.window)
      enlist(operators.window,
             element(SavedElement::window, from_window[0].expression.callee->name, from_window[0].input));
    if (!operators.aggregator) continue;
    for (const Aggregator::Entry& entry : operators.aggregator->entries)
      enlist(entry.aggregate.get(), identify(entry, query.selection, from_window));
  }
}

state::Snapshot Persistence::save() {
  state::Snapshot snapshot{context_.now, context_.random_seed, context_.random_draws, outline_};
  for (size_t q = 0; q < live_.size(); ++q) {
    std::vector<SavedElement>& saved = snapshot.queries[q].elements;
    for (size_t e = 0; e < saved.size(); ++e) live_[q].elements[e]->save(saved[e]);
    forget_stale(live_[q].removed, context_.now);
    std::ranges::copy(live_[q].removed, std::back_inserter(saved));
  }
  forget_stale(removed_, context_.now);
  std::ranges::copy(removed_, std::back_inserter(snapshot.queries));
  std::erase_if(snapshot.queries, [](const state::SavedQuery& query) { return query.elements.empty(); });
  return snapshot;
}

void Persistence::restore(const state::Snapshot& snapshot, state::Migration migration) {
  context_.now = snapshot.now;
  context_.random_seed = snapshot.random_seed;
  context_.random_draws = snapshot.random_draws;
  removed_ = std::move(migration.removed);
  for (size_t q = 0; q < live_.size(); ++q) {
    state::Migration::Query& moves = migration.queries[q];
    for (size_t e = 0; e < moves.elements.size(); ++e) {
      if (moves.elements[e].source) live_[q].elements[e]->load(*moves.elements[e].source);
    }
    live_[q].removed = std::move(moves.removed);
    if (live_[q].operators->aggregator) rebuild(live_[q], moves);
  }
}

void Persistence::rebuild(const Live& live, const state::Migration::Query& moves) {
  Aggregator& aggregator = *live.operators->aggregator;
  const auto aggregate_moves = std::span(moves.elements).last(aggregator.entries.size());
  for (size_t i = 0; i < aggregate_moves.size(); ++i) aggregator.entries[i].is_rebuilding = aggregate_moves[i].rebuild;
  if (std::ranges::any_of(aggregate_moves, &state::Migration::Element::rebuild)) {
    context_.rebuilding = true;
    live.operators->window->show_again();
    context_.rebuilding = false;
  }
  aggregator.find_groups_to_reset();
}

}  // namespace catena::engine
