// Resolves the names in an expression and works out its type.
#pragma once

#include "core/query/catalog.hpp"

namespace catena::query {

/// Some neighbouring columns of a row: one event's attributes, or one stored row's.
struct RowPart {
  /// What may stand before a dot.
  std::vector<std::string> names;
  Schema schema;
  /// The part is one of several events, any of which may be missing. One more column then gives its time, which is
  /// what `name is null` and `eventTimestamp(name)` read.
  bool is_event = false;
  std::optional<int64_t> index = {};
  /// A bare name is looked for in the parts of the lowest rank first.
  int rank = 0;
  size_t first = 0;
  TextMap<size_t> columns = {};  // of the row, by attribute
};

struct Scope {
  const Catalog& catalog;
  const Plan& plan;
  Indexes indexes = Indexes::any;
  std::vector<RowPart> parts = {};
  /// The columns of all the parts.
  Schema row = {};
  /// In `select` and `having`: collects the aggregates.
  Selection* selection = nullptr;
  /// In `having`: a bare name means an output, if there is one.
  bool sees_outputs = false;
  /// What the argument of an aggregate sees. Made once, since a row may be wide.
  mutable std::shared_ptr<const Scope> within_aggregates = {};

  /// A scope with no parts.
  Scope blank() const { return {catalog, plan, indexes}; }
  /// Puts the part at the end of the row, and returns its first column.
  size_t add(RowPart part);

  Expr bind(const syntax::Expression& written) const;
  Expr bind_condition(const syntax::Expression& written) const;
  /// `role` is that of a window, a transform, or a function (which includes aggregates).
  Expr bind_call(const syntax::Expression& written, Declaration::Role role) const;
  /// Throws Mistakes unless there is such a store, and it is a table or `any_sort` is set.
  size_t find_table(const syntax::Name& name, bool any_sort = false) const;

 private:
  Expr bind_attribute(const syntax::Expression& written) const;
  std::optional<Expr> bind_event(const syntax::Expression& written) const;
  Expr bind_membership(const syntax::Expression& written) const;
  Expr bind_binary(const syntax::Expression& written) const;
  Expr collect_aggregate(Expr call) const;
};

/// Syntax for what the binder adds to a query.
syntax::Expression make_attribute(std::string_view name, const Span& at, const std::string& qualifier = {});
syntax::Expression make_call(const std::string& function, std::vector<syntax::Expression> arguments);
syntax::Expression make_binary(Op op, syntax::Expression left, syntax::Expression right);

/// Columns whose names start with '#' are for Catena's own use.
inline bool is_hidden(const Attribute& attribute) { return attribute.name.starts_with('#'); }

}  // namespace catena::query
