#include "core/engine/projector.hpp"

#include <cmath>

namespace catena::engine {
namespace {

// Calls `handle(begin, end)` for each stretch of `rows` that lies in one chunk.
template <class Handle>
void for_each_chunk(const Batch& batch, Rows rows, Handle handle) {
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (++end < rows.size() && batch.chunks && batch.chunks[rows[end]] == batch.chunks[rows[begin]]) continue;
    handle(begin, end);
  }
}

}  // namespace

Projector::Projector(Context& context, const query::Selection& selection, Site site)
    : Operator(context),
      selection_(selection),
      site_(std::move(site)),
      width_(selection.outputs.size()),
      summarises_(selection.summarises_chunks && (!selection.aggregates.empty() || !selection.group_by.empty())),
      filters_first_(selection.having && !selection.having_sees_totals),
      ranks_(!selection.order_by.empty() || selection.offset > 0 || selection.limit != SIZE_MAX),
      needed_(selection.first_aggregate() + selection.aggregates.size() + 1) {
  for (const Expr& output : selection.outputs) mark_needed(output, selection.input.size(), needed_);
  if (selection.having) mark_needed(*selection.having, selection.input.size(), needed_);
  for (const query::Selection::Order& order : selection.order_by) needed_[order.column] = true;
  needed_.back() = summarises_ && filters_first_;
  site_.reports_expired = !selection.kinds.current;
  const auto reads_an_output = [&](const Expr& output) {
    return reads(output, selection.first_output(), selection.first_output() + selection.outputs.size());
  };
  reads_outputs_ = selection.having || ranks_ || std::ranges::any_of(selection.outputs, reads_an_output);
}

std::span<uint32_t> Projector::choose_rows(const Batch& batch) {
  const bool wanted[] = {selection_.kinds.current, selection_.kinds.expired, false};
  const auto rows =
      rows_where(batch.size, arena(), [&](size_t row) { return wanted[static_cast<size_t>(batch.kind(row))]; });
  return filters_first_ ? rows : last_of_each_group(batch, rows);
}

void Projector::push(const Batch& input) {
  if (context().rebuilding) return;
  Batch batch = input;
  if (batch.kinds || (summarises_ && batch.chunks) || !selection_.kinds.current) {
    const Rows rows = choose_rows(batch);
    if (rows.empty()) return;
    if (!selection_.kinds.expired) batch.kinds = nullptr;
    if (rows.size() < batch.size) batch = batch.keeping(needed_, arena()).select(rows, arena());
  }

  const bool* passes = nullptr;
  std::span<Column> outputs;
  evaluate(context(), batch, site_, [&](Evaluator& e) {
    outputs = reads_outputs_ ? batch.extend(needed_.size(), arena()).subspan(selection_.first_output(), width_)
                             : arena().allocate<Column>(width_);
    Column* output = outputs.data();
    for (const Expr& each : selection_.outputs) *output++ = e(each);
    if (selection_.having) passes = e.holds(*selection_.having);
  });

  if (passes || ranks_) return emit_chosen(batch, passes, outputs);
  batch.columns = outputs;
  emit_last(batch);
}

void Projector::emit_chosen(Batch& batch, const bool* passes, std::span<const Column> outputs) {
  auto rows = rows_where(batch.size, arena(), [&](size_t row) { return !passes || passes[row]; });
  if (filters_first_) rows = last_of_each_group(batch, rows);
  if (ranks_) rows = rank(batch, rows);
  batch.columns = outputs;
  emit_last(batch.select(rows, arena()));
}

// Each group keeps the place of its first row in the chunk, and the values of its last.
std::span<uint32_t> Projector::last_of_each_group(const Batch& batch, std::span<uint32_t> rows) {
  if (!summarises_ || !batch.chunks) return rows;
  const auto* const groups = static_cast<const Slot*>(batch.columns.back().values);
  size_t kept = 0;
  for_each_chunk(batch, rows, [&](size_t begin, size_t end) {
    if (end - begin == 1 || selection_.group_by.empty()) {
      rows[kept++] = rows[end - 1];
      return;
    }
    const size_t first_kept = kept;
    for (const uint32_t row : rows.subspan(begin, end - begin)) {
      if (groups[row] >= place_of_group_.size()) place_of_group_.resize(groups[row] + 1);
      uint32_t& place = place_of_group_[groups[row]];
      if (place < first_kept || place >= kept || groups[rows[place]] != groups[row]) place = kept++;
      rows[place] = row;
    }
  });
  return rows.first(kept);
}

std::span<uint32_t> Projector::rank(const Batch& batch, std::span<uint32_t> rows) const {
  size_t kept = 0;
  for_each_chunk(batch, rows, [&](size_t begin, size_t end) {
    // Expired and current events are sorted apart.
    for (size_t from = begin, to = begin; from < end && !selection_.order_by.empty(); from = to) {
      while (++to < end && batch.kind(rows[to]) == batch.kind(rows[from])) continue;
      if (to - from > 1)
        std::ranges::stable_sort(rows.subspan(from, to - from),
                                 [&](uint32_t a, uint32_t b) { return comes_before(batch, a, b); });
    }
    begin += std::min(selection_.offset, end - begin);
    for (const uint32_t row : rows.subspan(begin, std::min(selection_.limit, end - begin))) rows[kept++] = row;
  });
  return rows.first(kept);
}

bool Projector::comes_before(const Batch& batch, uint32_t a, uint32_t b) const {
  for (const auto& [key, descending] : selection_.order_by) {
    const Column& column = batch.columns[key];
    if (column.is_null(a) != column.is_null(b)) return column.is_null(b);  // nulls come last, either way
    if (column.is_null(a)) continue;
    const std::weak_ordering order = with_type(column.type, [&]<class T>(T) {
      if constexpr (std::same_as<T, Value>) return std::weak_ordering::equivalent;
      if constexpr (std::floating_point<T>) {  // the sign of a NaN depends on the CPU
        const T x = column.as<T>()[a], y = column.as<T>()[b];
        if (std::isnan(x) || std::isnan(y)) return std::weak_order(std::isnan(x), std::isnan(y));
      }
      if constexpr (!std::same_as<T, Value>) return std::weak_order(column.as<T>()[a], column.as<T>()[b]);
    });
    if (std::is_neq(order)) return std::is_lt(order) != descending;
  }
  return false;
}

}  // namespace catena::engine
