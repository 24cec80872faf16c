#include "core/engine/batch.hpp"

#include "core/support/binary.hpp"

namespace catena::engine {

Batch Batch::slice(size_t begin, size_t end, Arena& arena) const {
  Batch part = *this;
  part.size = end - begin;
  part.columns = make_columns(columns.size(), arena,
                              [&](size_t i) { return columns[i].values ? columns[i].from(begin) : columns[i]; });
  const auto skip = [begin](auto*&... cells) { ((cells = cells ? cells + begin : nullptr), ...); };
  skip(part.times, part.kinds, part.origins, part.slots, part.chunks, part.ids);
  return part;
}

Batch Batch::select(Rows rows, Arena& arena) const {
  if (rows.size() == 1) return slice(rows[0], rows[0] + 1, arena);
  Batch part = *this;
  part.size = rows.size();
  const auto pick_column = [&](size_t i) {
    const Column& column = columns[i];
    if (!column.values) return column;
    return with_type(column.type, [&]<class T>(T) {
      return Column(gather(column.as<T>(), rows, arena), gather(column.nulls, rows, arena));
    });
  };
  part.columns = make_columns(columns.size(), arena, pick_column);
  const auto pick = [&](auto*&... cells) { ((cells = gather(cells, rows, arena)), ...); };
  pick(part.times, part.kinds, part.origins, part.slots, part.chunks, part.ids);
  return part;
}

Batch Batch::keeping(const ColumnSet& needed, Arena& arena) const {
  Batch lean = *this;
  lean.columns = make_columns(columns.size(), arena, [&](size_t i) { return needed[i] ? columns[i] : Column(); });
  return lean;
}

Column own_copy(const Column& column, size_t size, Arena& arena) {
  return with_type(column.type, [&]<class T>(T) {
    const auto own = [&, cells = column.as<T>()](size_t row) -> T {
      if constexpr (std::same_as<T, Value>) return deep_copy(cells[row], arena);
      if constexpr (std::same_as<T, std::string_view>) return arena.copy(cells[row]);
      return cells[row];
    };
    return Column(tabulate(size, arena, own),
                  column.nulls ? arena.copy(std::span(column.nulls, size)).data() : nullptr);
  });
}

Events own_copy(const Events& events, Arena& arena) {
  const size_t size = events.size;
  return {
      size,
      make_columns(events.columns.size(), arena, [&](size_t i) { return own_copy(events.columns[i], size, arena); }),
      arena.copy(std::span(events.times, size)).data(),
      events.kinds ? arena.copy(std::span(events.kinds, size)).data() : nullptr,
      tabulate(size, arena, [](size_t row) { return static_cast<uint32_t>(row); }),
      tabulate(size, arena, [&](size_t row) { return events.produced_at(row); })};
}

Batch merge_by_origin(const Batch& first, const Batch& second, Arena& arena) {
  if (first.size == 0 || second.size == 0) return first.size == 0 ? second : first;
  Batch all = first;
  all.size += second.size;
  size_t from_first = 0, from_second = 0;
  const size_t* order = tabulate(all.size, arena, [&](size_t) {
    const bool takes_first = from_second == second.size ||
                             (from_first < first.size && first.origins[from_first] <= second.origins[from_second]);
    return takes_first ? from_first++ : first.size + from_second++;
  });
  const auto merged = [&]<class T>(const T* a, const T* b) -> const T* {
    if (!a && !b) return nullptr;
    return tabulate(all.size, arena, [&](size_t i) {
      const bool is_first = order[i] < first.size;
      const T* cells = is_first ? a : b;
      return cells ? cells[order[i] - (is_first ? 0 : first.size)] : T();
    });
  };
  const std::span<Column> columns = all.extend(first.columns.size(), arena);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column &a = first.columns[i], &b = second.columns[i];
    if (a.values)
      columns[i] =
          with_type(a.type, [&]<class T>(T) { return Column(merged(a.as<T>(), b.as<T>()), merged(a.nulls, b.nulls)); });
  }
  const auto merge = [&](auto... members) { ((all.*members = merged(first.*members, second.*members)), ...); };
  merge(&Batch::times, &Batch::kinds, &Batch::origins, &Batch::slots, &Batch::chunks, &Batch::ids);
  return all;
}

}  // namespace catena::engine
