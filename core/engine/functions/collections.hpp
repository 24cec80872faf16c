// What the functions of lists and maps share. They sort where they must compare, so none takes quadratic time.
#pragma once

#include <catena/function.hpp>

namespace catena::engine {

/// A total order, in which values are equivalent if Java would call them equal, or they differ only in width.
std::weak_ordering order_of(Value a, Value b);
inline bool is_same(Value a, Value b) { return std::is_eq(order_of(a, b)); }

class ValueSet {
 public:
  ValueSet(List members, Arena& arena);
  bool operator()(Value value) const;

 private:
  std::span<Value> sorted_;
};

/// For each of the values, the position of the first that is the same.
std::span<uint32_t> first_positions(List values, Arena& arena);
List without_repeats(List values, Arena& arena);
/// Each key keeps its first place and its last value.
Map without_repeats(Map fields, Arena& arena);
List keys_of(Map fields, Arena& arena);
/// Those of the first map, then those of the second, and so on.
std::span<Field> all_fields(List maps, Arena& arena);
/// For each key of any of the maps, a list of its value in each.
Map combine_by_key(List maps, Arena& arena);

template <class T>
std::span<T> joined(std::initializer_list<std::span<const T>> parts, Arena& arena) {
  size_t size = 0;
  for (const auto part : parts) size += part.size();
  const auto all = arena.allocate<T>(size);
  auto next = all.begin();
  for (const auto part : parts) next = std::ranges::copy(part, next).out;
  return all;
}

template <class T, class Test>
std::span<T> kept_if(std::span<const T> items, Arena& arena, Test test) {
  const auto kept = arena.allocate<T>(items.size());
  return {kept.begin(), std::ranges::copy_if(items, kept.begin(), test).out};
}

/// Throws an Error unless the index is below `limit`.
size_t checked_index(int32_t index, size_t limit);
/// Whether the value may be put `levels` down in a list or a map.
bool is_nestable(Value value, size_t levels = 1);
inline constexpr std::string_view too_deep = "the result would be nested deeper than 200 levels";
/// `value`, if it is nestable. Throws an Error otherwise.
Value nestable(Value value, size_t levels = 1);

}  // namespace catena::engine
