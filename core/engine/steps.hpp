// The stateless steps of a query: `[condition]` and `#function(...)`.
#pragma once

#include "core/engine/evaluate.hpp"

namespace catena::engine {

struct StreamFunction : query::Declaration {
  void (*run)(const Expr& call, Evaluator& evaluate, std::span<Column> added);
};

/// `needed` is what later steps need of its output.
std::unique_ptr<Operator> make_filter(Context& context, const Expr& condition, Site site, ColumnSet needed);
std::unique_ptr<Operator> make_transform(Context& context, const Expr& call, Site site);

}  // namespace catena::engine
