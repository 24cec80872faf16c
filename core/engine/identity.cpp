#include "core/engine/identity.hpp"

#include <xxhash.h>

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

// Enough to tell queries apart. With all of them, a row of queries would save the square of its length.
constexpr size_t most_feeders = 16;

// The queries that read each stream.
using Readers = std::vector<std::vector<size_t>>;

// Visits these queries and those that they feed through inner streams. Some may be visited again.
void spread(std::vector<size_t> pending, const query::Plan& plan, const Readers& readers, const auto& visit) {
  std::set<size_t> followed;
  for (size_t i = 0; i < pending.size(); ++i) {
    const std::optional<size_t> output = plan.queries[pending[i]].output;
    visit(pending[i]);
    if (output && plan.streams[*output].partition && followed.insert(*output).second)
      std::ranges::copy(readers[*output], std::back_inserter(pending));
  }
}

}  // namespace

Identities::Identities(const query::Plan& plan)
    : plan_(plan), writers_(plan.streams.size()), lineages_(plan.queries.size()), partitions_(plan.partitions.size()) {
  Readers readers(plan.streams.size());
  std::map<std::pair<size_t, size_t>, std::vector<size_t>> entrances;  // by partition and stream
  std::vector<size_t> meetings;
  for (size_t number = 0; number < plan.queries.size(); ++number) {
    const query::Query& query = plan.queries[number];
    if (!query.partition) continue;
    if (query.inputs.size() != 1) meetings.push_back(number);
    for (const query::Input& input : query.inputs)
      (plan.streams[input.stream].partition ? readers[input.stream] : entrances[{*query.partition, input.stream}])
          .push_back(number);
    if (!query.output || !plan.streams[*query.output].partition) continue;
    writers_[*query.output].push_back(number);
    lineages_[number].texts = {input_of(plan, query) + steps_of(query), canonical(query.selection.outputs)};
    for (const std::string& text : lineages_[number].texts)
      partitions_[*query.partition].digest += XXH3_64bits(text.data(), text.size());
  }
  spread(meetings, plan, readers, [&](size_t query) { lineages_[query].has_meeting = true; });
  for (size_t number = 0; number < plan.partitions.size(); ++number) {
    partitions_[number].has_mixed_keys = has_mixed_keys(plan.partitions[number]);
    for (const Key& key : plan.partitions[number].keys) {
      spread(entrances[{number, key.stream}], plan, readers, [&](size_t query) {
        auto& [texts, keys, has_meeting] = lineages_[query];
        if (keys.empty() || (has_meeting && keys.back() != &key)) keys.push_back(&key);
      });
    }
  }
}

// The nearest queries that feed this one through inner streams. A digest of their partition stands for any others.
std::vector<std::string> Identities::feeders_of(size_t query) const {
  std::vector<size_t> found{query};
  std::vector<std::string> texts;
  for (size_t i = 0; i < found.size(); ++i) {
    for (const query::Input& input : plan_.queries[found[i]].inputs) {
      for (const size_t writer : writers_[input.stream]) {
        if (std::ranges::count(found, writer) > 0) continue;
        if (found.size() > most_feeders) {
          texts.push_back(fmt::format("and {:x}", partitions_[plan_.queries[query].partition.value()].digest));
          return texts;
        }
        found.push_back(writer);
        std::ranges::copy(lineages_[writer].texts, std::back_inserter(texts));
      }
    }
  }
  return texts;
}

void Identities::identify_partition(size_t query, size_t partition, state::QueryIdentity& identity) const {
  std::vector<const Key*> keys = lineages_[query].keys;
  std::ranges::sort(keys, {}, [&](const Key* key) { return plan_.streams[key->stream].name; });
  if (keys.empty()) {  // a broadcast
    for (const Key& key : plan_.partitions[partition].keys) keys.push_back(&key);
  }
  const char* form = partitions_[partition].has_mixed_keys ? " as text" : "";
  std::set<std::string> texts;
  for (const Key* key : keys) {
    const std::string text =
        key->value ? fmt::format("{} ({}{})", canonical(*key->value), name_of(key->value->type), form) : "a range";
    texts.insert(plan_.queries[query].inputs.size() > 1 ? text + " of " + plan_.streams[key->stream].name : text);
    for (const auto& [condition, label] : key->ranges)
      identity.steps += fmt::format(" {} as {:?}", canonical(condition), label);
  }
  for (const std::string& text : texts) identity.partition_key += (identity.partition_key.empty() ? "" : ", ") + text;
}

state::QueryIdentity Identities::of(const query::Query& query) const {
  const size_t number = &query - plan_.queries.data();
  const query::Selection& selection = query.selection;
  state::QueryIdentity identity{query.name, input_of(plan_, query), steps_of(query), plan_.target_of(query), "",
                                {},         feeders_of(number)};
  if (query.partition) identify_partition(number, *query.partition, identity);
  for (size_t i = 0; i < selection.outputs.size(); ++i) {
    identity.selection.push_back(canonical(selection.outputs[i]) + " as " + selection.schema[i].name);
  }
  identity.selection.push_back("group by " + canonical(selection.group_by));
  if (selection.having) identity.selection.push_back("having " + canonical(*selection.having));
  identity.selection.push_back(fmt::format("current {} expired {}", selection.kinds.current, selection.kinds.expired));
  return identity;
}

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

}  // namespace catena::engine
