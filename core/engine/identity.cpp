#include "core/engine/identity.hpp"

#include <map>
#include <set>

#include "core/query/explain.hpp"

namespace catena::engine {
namespace {

std::string input_of(const query::Plan& plan, const query::Query& query) {
  std::string text;
  if (!query.join) {
    for (const query::Input& input : query.inputs) text += (text.empty() ? "" : ", ") + plan.streams[input.stream].name;
    return text;
  }
  for (const query::Join::Side& side : query.join->sides) {
    text += text.empty() ? "" : " join ";
    text +=
        side.input ? plan.streams[query.inputs[*side.input].stream].name : plan.stores[side.search.store.value()].name;
  }
  return text;
}

std::string steps_of(const query::Query& query) {
  std::string text;
  for (const query::Input& input : query.inputs)
    text += (&input == query.inputs.data() ? "" : "; ") + describe(input.steps);
  if (query.join) text += " " + describe_condition(*query.join);
  if (!query.pattern) return text;
  text += fmt::format("{} within {}", query.pattern->shape, query.pattern->within.value_or(never));
  for (const query::Pattern::Element& element : query.pattern->elements)
    text += fmt::format(" [{}] for {}", element.condition ? canonical(*element.condition) : "",
                        element.absent_for.value_or(0));
  return text;
}

// The queries that feed this one through inner streams.
std::vector<const query::Query*> feeders_of(const query::Plan& plan, const query::Query& query) {
  std::vector<const query::Query*> found{&query};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const query::Input& input : found[i]->inputs) {
      if (!plan.streams[input.stream].partition) continue;
      for (const query::Query& other : plan.queries) {
        if (other.output == input.stream && std::ranges::count(found, &other) == 0) found.push_back(&other);
      }
    }
  }
  return {found.begin() + 1, found.end()};
}

// The keys of the streams that a query reads, perhaps through inner streams; for a broadcast, all the keys. Inner
// streams that only come together count as having the first.
std::vector<query::Partition::Key> keys_reaching(const query::Plan& plan, const query::Query& query,
                                                 const query::Partition& partition) {
  std::vector<const query::Query*> readers = feeders_of(plan, query);
  readers.push_back(&query);
  std::set<size_t> sources;
  for (const query::Query* reader : readers) {
    for (const query::Input& input : reader->inputs) sources.insert(input.stream);
  }
  std::vector<query::Partition::Key> keys = partition.keys;
  std::erase_if(keys, [&](const auto& key) { return !sources.contains(key.stream); });
  if (keys.empty()) return partition.keys;
  if (std::ranges::all_of(readers, [](const query::Query* reader) { return reader->inputs.size() == 1; }))
    return {keys[0]};
  std::ranges::sort(keys, {}, [&](const auto& key) { return plan.streams[key.stream].name; });
  return keys;
}

void identify_partition(const query::Plan& plan, const query::Query& query, const query::Partition& partition,
                        state::QueryIdentity& identity) {
  std::set<std::string> keys;
  for (const query::Partition::Key& key : keys_reaching(plan, query, partition)) {
    const char* form = has_mixed_keys(partition) ? " as text" : "";
    const std::string text =
        key.value ? fmt::format("{} ({}{})", canonical(*key.value), name_of(key.value->type), form) : "a range";
    keys.insert(query.inputs.size() > 1 ? text + " of " + plan.streams[key.stream].name : text);
    for (const auto& [condition, label] : key.ranges)
      identity.steps += fmt::format(" {} as {:?}", canonical(condition), label);
  }
  for (const std::string& key : keys) identity.partition_key += (identity.partition_key.empty() ? "" : ", ") + key;
}

}  // namespace

bool has_mixed_keys(const query::Partition& partition) {
  const auto sort = [](const query::Partition::Key& key) {
    const Type type = key.value ? key.value->type : Type::string;
    return is_integer(type) ? Type::int64 : is_number(type) ? Type::float64 : type;
  };
  return std::ranges::any_of(partition.keys, [&](const auto& key) { return sort(key) != sort(partition.keys[0]); });
}

std::string describe_condition(const query::Join& join) {
  std::string text = join.condition ? canonical(*join.condition) : "";
  for (const query::Join::Side& side : join.sides)
    text += fmt::format(", triggers {} outer {}", side.triggers, side.is_outer);
  return text;
}

Schema typed_parts(const query::Expr& aggregate, const std::vector<query::Expr>& group_by) {
  Schema parts;
  const auto note_attribute = [&](const query::Expr& part) {
    if (part.op == query::Op::attribute) parts.push_back({part.name, part.type});
  };
  walk(aggregate, note_attribute);
  parts.push_back({aggregate.name, aggregate.type});
  for (const query::Expr& key : group_by) walk(key, note_attribute);
  std::map<std::string, size_t> repeats;
  walk(aggregate, [&](const query::Expr& part) {
    if (part.op != query::Op::constant || !is_number(part.type)) return;
    const std::string text = canonical(part);
    parts.push_back({text + std::string(repeats[text]++, '\''), part.type});
  });
  return parts;
}

state::QueryIdentity identify(const query::Plan& plan, const query::Query& query) {
  const query::Selection& selection = query.selection;
  state::QueryIdentity identity{query.name, input_of(plan, query), steps_of(query), plan.target_of(query), "", {}, {}};
  for (const query::Query* feeder : feeders_of(plan, query)) {
    identity.feeders.push_back(input_of(plan, *feeder) + steps_of(*feeder));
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

}  // namespace catena::engine
