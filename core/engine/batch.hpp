// What operators pass to each other. A batch points into the arena or the caller's columns, never into state.
#pragma once

#include "core/engine/events.hpp"

namespace catena::engine {

/// Where the state of one key is, in each element that shares its Keyspace. Slots are never saved.
using Slot = uint32_t;
using Rows = std::span<const uint32_t>;
/// Which columns something still needs. The others have no values, and cost nothing to carry.
using ColumnSet = std::vector<uint8_t>;

struct Batch : Events {
  const Slot* slots = nullptr;  // nullptr outside a partition
  /// Neighbours with the same number form a chunk, which is what Siddhi would pass on in one call.
  /// nullptr if each row is a chunk of its own.
  const uint32_t* chunks = nullptr;
  /// Straight after a window: a number that a row has both when current and when expired.
  const uint32_t* ids = nullptr;

  Slot slot(size_t row) const { return slots ? slots[row] : 0; }
  bool starts_chunk(size_t row) const { return !chunks || row == 0 || chunks[row] != chunks[row - 1]; }
  size_t end_of_chunk(size_t row) const {
    while (++row < size && !starts_chunk(row)) continue;
    return row;
  }

  Batch slice(size_t begin, size_t end, Arena& arena) const;
  /// Rows may repeat, and may be in any order within a chunk.
  Batch select(Rows rows, Arena& arena) const;
  Batch keeping(const ColumnSet& needed, Arena& arena) const;
  /// Makes room for `count` columns in all, and returns them to be filled in.
  std::span<Column> extend(size_t count, Arena& arena) {
    const std::span<Column> all = arena.allocate<Column>(count);
    size_t i = 0;
    for (const size_t kept = std::min(count, columns.size()); i < kept; ++i) all[i] = columns[i];
    for (; i < count; ++i) all[i] = {};
    return columns = all, all;
  }
};

/// The rows of both, which have the same columns, by origin. Of those with one origin, the first batch's come first.
Batch merge_by_origin(const Batch& first, const Batch& second, Arena& arena);

template <class T>
T* gather(const T* cells, Rows rows, Arena& arena) {
  if (!cells) return nullptr;
  T* const result = arena.allocate<T>(rows.size()).data();
  for (size_t i = 0; i < rows.size(); ++i) result[i] = cells[rows[i]];
  return result;
}

// Apart from its caller, which then need not set up a vectorised loop for a batch of one.
template <class T, class Function>
[[gnu::noinline]] void fill_rows(T* __restrict cells, size_t size, Function function) {
  for (size_t row = 0; row < size; ++row) cells[row] = function(row);
}

/// An array of `function(row)`.
template <class Function>
[[gnu::always_inline]] inline auto tabulate(size_t size, Arena& arena, Function function) {
  auto* const cells = arena.allocate<decltype(function(size_t{}))>(size).data();
  size == 1 ? void(*cells = function(size_t{0})) : fill_rows(cells, size, function);
  return cells;
}

/// The columns `function(i)`.
template <class Function>
[[gnu::always_inline]] inline std::span<Column> make_columns(size_t count, Arena& arena, Function function) {
  const std::span<Column> columns = arena.allocate<Column>(count);
  for (size_t i = 0; i < count; ++i) std::construct_at(&columns[i], function(i));
  return columns;
}

/// A copy in `arena` that points to nothing else.
Column own_copy(const Column& column, size_t size, Arena& arena);
/// Likewise, of what a callback is given.
Events own_copy(const Events& events, Arena& arena);

template <class Test>
std::span<uint32_t> rows_where(size_t size, Arena& arena, Test test) {
  const auto rows = arena.allocate<uint32_t>(size);
  size_t count = 0;
  for (size_t row = 0; row < size; ++row) {
    rows[count] = static_cast<uint32_t>(row);
    count += test(row) ? 1 : 0;
  }
  return rows.first(count);
}

}  // namespace catena::engine
