// The one expression evaluator. It works a column at a time, so the cost of walking the tree is shared by a batch.
#pragma once

#include "core/engine/operator.hpp"
#include "core/query/catalog.hpp"

namespace catena::engine {

using query::Expr;

class Evaluator {
 public:
  Evaluator(Context& context, const Batch& batch)
      : context(context), batch(batch), size(batch.size), arena(context.arena) {}

  Column operator()(const Expr& expression) {
    return expression.op == query::Op::attribute ? batch.columns[expression.column] : compute(expression);
  }
  /// As above, but only the rows in `wanted` can fail, and the others may hold anything.
  Column where(const bool* wanted, const Expr& expression) {
    const bool* const outer = std::exchange(wanted_, wanted_ ? both(wanted_, wanted) : wanted);
    const Column result = (*this)(expression);
    wanted_ = outer;
    return result;
  }
  /// A condition, with null as false.
  const bool* holds(const Expr& condition) { return truth((*this)(condition)); }
  const bool* truth(const Column& condition) const {
    return condition.nulls ? without(condition.as<bool>(), condition.nulls) : condition.as<bool>();
  }

  bool is_wanted(size_t row) const { return (!wanted_ || wanted_[row]) && batch.kind(row) != EventKind::reset; }
  void fail(size_t row, std::string_view cause);
  /// By row: empty where nothing failed. nullptr if nothing did at all.
  const std::string_view* failures() const { return failures_; }

  std::string_view first_failure() const;

  template <class Function>
  auto each_row(Function function) const {
    return tabulate(size, arena, function);
  }
  /// Marks the rows that either does. nullptr marks none.
  const bool* either(const bool* a, const bool* b) const { return !a ? b : !b ? a : any_of(a, b); }
  const bool* both(const bool* a, const bool* b) const;

  Context& context;
  const Batch& batch;
  const size_t size;
  Arena& arena;

 private:
  Column compute(const Expr& node);  // in kernels.cpp
  const bool* any_of(const bool* a, const bool* b) const;
  const bool* without(const bool* a, const bool* b) const;

  const bool* wanted_ = nullptr;
  std::string_view* failures_ = nullptr;
};

/// A function as the engine knows it.
struct Function : query::Declaration {
  Column (*run)(const Expr& call, Evaluator& evaluate);
  bool can_fail = false;
  /// What it reads besides its arguments.
  enum Source { nothing, time, chance } reads = nothing;
};

bool can_fail(const Expr& expression);
/// Marks the columns that `expression` reads. One that can fail needs all of the event, to report it.
void mark_needed(const Expr& expression, size_t event_width, ColumnSet& needed);

/// Where expressions run, for reporting their failures.
struct Site {
  std::string name;
  const Schema* schema;
  /// An expired event fails just as it did when it was current, and is reported only then.
  bool reports_expired = false;
  /// The fault stream that takes its failures, and where the attributes for that start.
  Junction* faults = nullptr;
  size_t first = 0;

  void fail(Context& context, std::string_view cause, const Batch& batch, size_t row) const;
};

Batch without_failures(const Evaluator& failed, const Site& site);

/// Calls `work(evaluator)`. Rows on which it fails are reported and taken out of `batch`, and it is called again.
template <class Work>
void evaluate(Context& context, Batch& batch, const Site& site, Work&& work) {
  while (true) {
    Evaluator evaluator(context, batch);
    work(evaluator);
    if (!evaluator.failures()) [[likely]]
      return;
    batch = without_failures(evaluator, site);
  }
}

}  // namespace catena::engine
