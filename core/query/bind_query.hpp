// Binds the parts of one query. Each function throws Mistakes.
#pragma once

#include "core/query/bind_expression.hpp"

namespace catena::query {

/// Of those that are reported from one list, since finding the likely fix takes a search of all names.
inline constexpr size_t most_unknown_names = 50;

// bind_query.cpp

/// Adds attributes to a schema, unless a name is taken.
void add_attributes(Schema& schema, const std::vector<syntax::Definition::Column>& added);
/// Its alias, if it has one, and its name.
std::vector<std::string> names_of(const syntax::StreamInput& written);
/// Adds a stream and its steps to the query's inputs, and returns the columns that they give.
Schema bind_input(const syntax::StreamInput& written, const Scope& blank, Query& query);
/// `hidden` are more outputs, which come last.
void bind_selection(const syntax::Selection& written, const std::vector<syntax::Selection::Output>& hidden, Scope scope,
                    Selection& selection);
/// Where a query reads a table, makes its results independent of the order of the rows, as a database's are.
void match_databases(const Plan& plan, Query& query);
/// All of a query but its action. Its streams must exist.
void bind_query(const syntax::Query& written, const Scope& blank, Query& query);

// bind_join.cpp and bind_pattern.cpp. These return what the selection can see.

Scope bind_join(const syntax::JoinInput& written, const Scope& blank, Query& query);
/// A join of one row with no columns and the store.
Scope bind_look_up(const syntax::OnDemandQuery& written, const Scope& blank, Query& query);
Scope bind_pattern(const syntax::PatternInput& written, const syntax::Selection& selection, const Scope& blank,
                   Query& query);
/// Calls `visit` on each of a pattern's elements, in order.
void for_each_element(const syntax::Pattern& pattern, const std::function<void(const syntax::Pattern&)>& visit);

// bind_change.cpp

/// Throws unless `given` is `wanted`, the attributes of the stream or table `name` that was first given at `first`.
void require_schema(const syntax::Name& name, const Schema& wanted, const Span& first, const Schema& given);
/// `names` are what may stand before an output's name.
Change bind_change(const syntax::Action& written, const Schema& outputs, std::vector<std::string> names,
                   const Scope& blank);

// bind_aggregation.cpp

/// Adds its store to `plan`, which is that of `blank`.
void bind_aggregation(const syntax::Definition& written, const Scope& blank, Plan& plan, Query& query, Report& report);
/// `within` and `per` as a condition on the aggregation that is called `name`.
syntax::Expression period_condition(const syntax::Period& period, const std::string& name, const Rollup& rollup);

}  // namespace catena::query
