#include "core/engine/functions/collections.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/support/json.hpp"

namespace catena::engine {
namespace {

constexpr auto comes_before = [](Value a, Value b) { return std::is_lt(order_of(a, b)); };

// Maps are equal whatever the order of their keys.
std::vector<Value> in_key_order(Map map) {
  std::vector<Field> fields(map.begin(), map.end());
  std::ranges::stable_sort(fields, comes_before, &Field::key);
  std::vector<Value> flat;
  for (const auto& [key, value] : fields) flat.insert(flat.end(), {key, value});
  return flat;
}

std::weak_ordering order_of_lists(List a, List b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), order_of);
}

bool nests_within(Value value, size_t levels) {
  const auto fits = [levels](Value part) { return nests_within(part, levels - 1); };
  if (value.is(Kind::list)) return levels > 0 && std::ranges::all_of(value.items(), fits);
  return !value.is(Kind::map) || (levels > 0 && std::ranges::all_of(value.fields(), fits, &Field::value));
}

}  // namespace

std::weak_ordering order_of(Value a, Value b) {
  if (a.is_string() && b.is_string()) return a.text() <=> b.text();
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  switch (a.kind()) {
    case Kind::boolean:
      return a.boolean() <=> b.boolean();
    case Kind::integer:
      return a.integer() <=> b.integer();
    case Kind::real:
      return std::weak_order(a.real(), b.real());
    case Kind::decimal:
      return a.digits() <=> b.digits();
    case Kind::list:
      return order_of_lists(a.items(), b.items());
    case Kind::map:
      return order_of_lists(in_key_order(a.fields()), in_key_order(b.fields()));
    default:
      return std::weak_ordering::equivalent;
  }
}

ValueSet::ValueSet(List members, Arena& arena) : sorted_(arena.copy(members)) {
  std::ranges::sort(sorted_, comes_before);
}

bool ValueSet::operator()(Value value) const { return std::ranges::binary_search(sorted_, value, comes_before); }

std::span<uint32_t> first_positions(List values, Arena& arena) {
  const auto sorted = arena.allocate<uint32_t>(values.size()), firsts = arena.allocate<uint32_t>(values.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, [&](uint32_t a, uint32_t b) {
    const std::weak_ordering order = order_of(values[a], values[b]);
    return std::is_eq(order) ? a < b : std::is_lt(order);
  });
  for (size_t i = 0; i < sorted.size(); ++i)
    firsts[sorted[i]] = i > 0 && is_same(values[sorted[i - 1]], values[sorted[i]]) ? firsts[sorted[i - 1]] : sorted[i];
  return firsts;
}

List without_repeats(List values, Arena& arena) {
  const auto firsts = first_positions(values, arena);
  return kept_if(values, arena, [&](const Value& value) { return &values[firsts[&value - values.data()]] == &value; });
}

Map without_repeats(Map fields, Arena& arena) {
  const auto firsts = first_positions(keys_of(fields, arena), arena);
  const auto latest = arena.copy(fields);
  for (size_t i = 0; i < fields.size(); ++i) {
    latest[i].key = {};
    latest[firsts[i]] = fields[i];
  }
  return kept_if<Field>(latest, arena, [](const Field& field) { return !field.key.is_null(); });
}

List keys_of(Map fields, Arena& arena) {
  const auto keys = arena.allocate<Value>(fields.size());
  std::ranges::transform(fields, keys.begin(), &Field::key);
  return keys;
}

std::span<Field> all_fields(List maps, Arena& arena) {
  size_t size = 0;
  for (const Value& map : maps) size += map.fields().size();
  const auto all = arena.allocate<Field>(size);
  for (auto next = all.begin(); const Value& map : maps) next = std::ranges::copy(map.fields(), next).out;
  return all;
}

Map combine_by_key(List maps, Arena& arena) {
  const auto all = all_fields(maps, arena);
  const auto firsts = first_positions(keys_of(all, arena), arena);
  const auto columns = arena.allocate<Value*>(all.size());
  for (size_t source = 0, i = 0; source < maps.size(); ++source) {
    for (const Field& field : maps[source].fields()) {
      if (firsts[i] == i) {
        columns[i] = arena.allocate<Value>(maps.size()).data();
        std::fill_n(columns[i], maps.size(), Value());
      }
      columns[firsts[i]][source] = nestable(field.value, 2);
      all[i].value = Value::list({columns[firsts[i]], maps.size()});
      ++i;
    }
  }
  return without_repeats(all, arena);
}

size_t checked_index(int32_t index, size_t limit) {
  if (index >= 0 && static_cast<size_t>(index) < limit) return index;
  throw limit == 0 ? Error("there is nothing at index {}", index)
                   : Error("index {} is not from 0 to {}", index, limit - 1);
}

bool is_nestable(Value value, size_t levels) {
  static_assert(deepest_json == 200, "as too_deep says");
  return levels <= deepest_json && nests_within(value, deepest_json - levels);
}

Value nestable(Value value, size_t levels) { return is_nestable(value, levels) ? value : throw Error("{}", too_deep); }

}  // namespace catena::engine
