#include "core/engine/evaluate.hpp"

#include "core/engine/junction.hpp"

namespace catena::engine {

using query::Op;

const bool* Evaluator::without(const bool* a, const bool* b) const {
  return each_row([a, b](size_t row) { return a[row] > b[row]; });
}

const bool* Evaluator::any_of(const bool* a, const bool* b) const {
  return each_row([a, b](size_t row) { return std::bit_or<bool>()(a[row], b[row]); });
}

const bool* Evaluator::both(const bool* a, const bool* b) const {
  return each_row([a, b](size_t row) { return std::bit_and<bool>()(a[row], b[row]); });
}

void Evaluator::fail(size_t row, std::string_view cause) {
  if (!is_wanted(row)) return;
  if (!failures_) failures_ = each_row([](size_t) { return std::string_view(); });
  if (failures_[row].empty()) failures_[row] = arena.copy(cause);
}

std::string_view Evaluator::first_failure() const {
  for (size_t row = 0; failures_ && row < size; ++row) {
    if (!failures_[row].empty()) return failures_[row];
  }
  return {};
}

bool can_fail(const Expr& expression) {
  if (expression.op == Op::call && expression.callee->role == query::Declaration::transform) return true;
  const bool is_function = expression.op == Op::call && expression.callee->role == query::Declaration::function;
  return (is_function && static_cast<const Function*>(expression.callee)->can_fail) ||
         std::ranges::any_of(expression.operands, can_fail);
}

void mark_needed(const Expr& expression, size_t event_width, ColumnSet& needed) {
  if (can_fail(expression)) std::fill_n(needed.begin(), event_width, true);
  walk(expression, [&](const Expr& part) {
    // An `in`, and the condition of an expression window, also read columns of their own.
    if (part.op == Op::attribute && part.column < needed.size()) needed[part.column] = true;
  });
}

void Site::fail(Context& context, std::string_view cause, const Batch& batch, size_t row) const {
  if (!faults || context.rebuilding) return context.fail(name, cause, batch, row, *schema);
  const size_t count = faults->stream.schema.size();
  const Value* values = tabulate(count, context.arena, [&](size_t i) {
    if (i + 1 == count) return Value(cause);
    return batch.columns[first + i].values ? batch.columns[first + i].at(row) : Value();
  });
  context.faults.push_back({faults, batch.times[row], batch.produced_at(row),
                            std::string(encode(Value::list({values, count}), context.arena))});
}

Batch without_failures(const Evaluator& failed, const Site& site) {
  const Batch& batch = failed.batch;
  const Rows sound = rows_where(batch.size, failed.arena, [&](size_t row) {
    const std::string_view cause = failed.failures()[row];
    const bool is_reported = !cause.empty() && (site.reports_expired || batch.kind(row) == EventKind::current);
    if (is_reported) site.fail(failed.context, cause, batch, row);
    return cause.empty();
  });
  return batch.select(sound, failed.arena);
}

}  // namespace catena::engine
