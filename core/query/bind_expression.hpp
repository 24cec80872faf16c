// Resolves the names in an expression and works out its type.
#pragma once

#include "core/query/catalog.hpp"
#include "core/query/syntax.hpp"

namespace catena::query {

/// Refuses something that is valid SiddhiQL, by name.
[[noreturn]] void refuse_unsupported(const Span& at, std::string_view feature);

struct Scope {
  const Catalog& catalog;
  const Schema& input;
  /// What may stand before a dot: the stream's name and its alias.
  std::vector<std::string> qualifiers;
  /// In `select` and `having`: collects the aggregates.
  Selection* selection = nullptr;
  /// In `having`: a bare name means an output, if there is one.
  bool sees_outputs = false;

  Expr bind(const syntax::Expression& written) const;
  Expr bind_condition(const syntax::Expression& written) const;
  /// `role` is that of a window, a transform, or a function (which includes aggregates).
  Expr bind_call(const syntax::Expression& written, Declaration::Role role) const;

 private:
  Expr bind_attribute(const syntax::Expression& written) const;
  Expr bind_binary(const syntax::Expression& written) const;
  Expr collect_aggregate(Expr call) const;
};

}  // namespace catena::query
