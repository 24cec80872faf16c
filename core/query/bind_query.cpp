#include "core/query/bind_query.hpp"

#include <unordered_set>
#include <utility>

namespace catena::query {
namespace {

constexpr size_t most_attributes = 4096;
constexpr size_t most_steps = 200;

Step bind_step(const syntax::Handler& written, const Scope& scope) {
  const auto& [role, expression] = written;
  if (role == syntax::Handler::filter) return {Step::filter, scope.bind_condition(expression), scope.row};
  if (role == syntax::Handler::window)
    return {Step::window, scope.bind_call(expression, Declaration::window), scope.row};
  return {Step::transform, scope.bind_call(expression, Declaration::transform), scope.row};
}

void select_all(const Scope& scope, Selection& selection) {
  for (const RowPart& part : scope.parts) {
    for (size_t i = 0; i < part.schema.size() && !part.index; ++i) {
      if (is_hidden(part.schema[i])) continue;
      selection.schema.push_back(part.schema[i]);
      selection.outputs.push_back(attribute(scope.row, part.first + i));
    }
  }
}

void bind_outputs(const std::vector<syntax::Selection::Output>& written, const Scope& scope, Selection& selection,
                  Report& report) {
  // The outputs are counted first, because the aggregates' columns come after theirs.
  const size_t first = selection.schema.size();
  std::vector<syntax::Definition::Column> untyped;
  for (const auto& output : written) untyped.push_back({output.name, Type::object});
  add_attributes(selection.schema, untyped);
  for (size_t i = 0, mistakes = 0; i < written.size() && mistakes < most_unknown_names; ++i) {
    mistakes += !report.attempt([&] {
      selection.outputs.push_back(scope.bind(written[i].expression));
      selection.schema[first + i].type = selection.outputs.back().type;
    });
  }
}

void require_distinct_names(const Schema& outputs, const Span& at) {
  std::unordered_set<std::string_view> taken;
  for (const Attribute& output : outputs) {
    if (taken.insert(output.name).second) continue;
    throw Mistakes(at, fmt::format("more than one input has an attribute '{}'", output.name),
                   "list the outputs after 'select', each with a name of its own");
  }
}

Scope bind_from(const syntax::Query& written, const Scope& blank, Query& query) {
  if (const auto* join = std::get_if<syntax::JoinInput>(&written.input)) return bind_join(*join, blank, query);
  if (const auto* pattern = std::get_if<syntax::PatternInput>(&written.input))
    return bind_pattern(*pattern, written.selection, blank, query);
  const auto& input = std::get<syntax::StreamInput>(written.input);
  Scope scope = blank;
  scope.add({names_of(input), bind_input(input, blank, query)});
  return scope;
}

Selection::Order bind_order(const syntax::Selection::Order& written, const Scope& scope) {
  const Expr key = scope.bind(written.attribute);
  if (key.type == Type::object) throw Mistakes(key.at, "objects have no order");
  return {key.column, written.descending};
}

// A database has no order of insertion to fall back on, so rows of a table that tie are ordered by their keys.
void break_ties(const Join::Side& side, const Store& table, Selection& selection) {
  const auto add = [&](size_t column) {
    if (selection.input[column].type != Type::object) selection.order_by.push_back({column, false});
  };
  for (const Expr& key : selection.group_by) add(key.column);
  if (!selection.group_by.empty() || !selection.aggregates.empty()) return;
  for (const size_t column : table.primary_key) add(side.first + column);
}

}  // namespace

void add_attributes(Schema& schema, const std::vector<syntax::Definition::Column>& added) {
  std::unordered_set<std::string> taken;
  for (const Attribute& attribute : schema) taken.insert(attribute.name);
  for (const auto& [name, type] : added) {
    if (schema.size() == most_attributes)
      throw Mistakes(name.at, fmt::format("a stream is limited to {} attributes", most_attributes));
    if (!taken.insert(name.text).second)
      throw Mistakes(name.at, fmt::format("there is already an attribute '{}'", name.text));
    schema.push_back({name.text, type});
  }
}

std::vector<std::string> names_of(const syntax::StreamInput& written) {
  if (written.alias.text.empty()) return {written.stream.text};
  return {written.alias.text, written.stream.text};
}

Schema bind_input(const syntax::StreamInput& written, const Scope& blank, Query& query) {
  const auto stream = blank.plan.find_stream(written.stream.text, query.partition);
  if (!stream) {
    throw Mistakes(written.stream.at, fmt::format("'{}' is not a stream", written.stream.text),
                   "join a stream or a trigger with it to read its rows");
  }
  Input& input = query.inputs.emplace_back(Input{*stream});
  Schema row = blank.plan.streams[*stream].schema;
  for (const syntax::Handler& handler : written.handlers) {
    const Span& at = handler.expression.at;
    if (input.steps.size() == most_steps) throw Mistakes(at, fmt::format("a query is limited to {} steps", most_steps));
    if (handler.role == syntax::Handler::window && (input.window() || blank.plan.streams[*stream].window))
      throw Mistakes(at, "a stream takes one window at most");
    Scope scope = blank;
    scope.add({names_of(written), row});
    const Step& step = input.steps.emplace_back(bind_step(handler, scope));
    if (step.role == Step::transform && step.expression.callee->role == Declaration::reorderer &&
        (input.window() || blank.plan.streams[*stream].window))
      throw Mistakes(at, fmt::format("'{}' must come before the window", step.expression.callee->name));
    if (step.role != Step::transform || !step.expression.callee->adds) continue;
    std::vector<syntax::Definition::Column> added;
    for (const auto& [name, type] : step.expression.callee->adds(step.expression)) added.push_back({{name, at}, type});
    add_attributes(row, added);
  }
  return row;
}

void bind_selection(const syntax::Selection& written, const std::vector<syntax::Selection::Output>& hidden, Scope scope,
                    Selection& selection) {
  selection.input = scope.row;
  selection.hidden = hidden.size();
  Report report;
  for (const syntax::Expression& key : written.group_by)
    report.attempt([&] { selection.group_by.push_back(scope.bind(key)); });
  if (written.limit) selection.limit = at_least(scope.bind(*written.limit), 0);
  if (written.offset) selection.offset = at_least(scope.bind(*written.offset), 0);
  report.throw_errors();

  scope.selection = &selection;
  if (written.outputs.empty()) select_all(scope, selection);
  std::vector<syntax::Selection::Output> outputs = written.outputs;
  outputs.insert(outputs.end(), hidden.begin(), hidden.end());
  bind_outputs(outputs, scope, selection, report);
  report.throw_errors();

  scope.sees_outputs = true;
  if (written.having) selection.having = scope.bind_condition(*written.having);
  for (const auto& order : written.order_by) selection.order_by.push_back(bind_order(order, scope));
}

void match_databases(const Plan& plan, Query& query) {
  for (size_t number = 0; query.join && number < 2; ++number) {
    const Join::Side &side = query.join->sides[number], &other = query.join->sides[1 - number];
    if (!side.search.store || plan.stores[*side.search.store].sort == Store::window) continue;
    if (!query.selection.order_by.empty()) break_ties(side, plan.stores[*side.search.store], query.selection);
    query.selection.having_sees_totals = !other.holds_rows;
  }
}

void bind_query(const syntax::Query& written, const Scope& blank, Query& query) {
  Selection& selection = query.selection;
  selection.kinds = written.action.kinds;
  query.rate = written.rate;
  std::vector<syntax::Selection::Output> hidden;  // a rate limit treats each group by itself
  if (query.rate) {
    if (query.rate->every == 0) throw Mistakes(query.rate->at, "an output rate must be more than zero");
    for (const syntax::Expression& key : written.selection.group_by)
      hidden.push_back({key, {fmt::format("#key{}", hidden.size()), key.at}});
    if (query.rate->pick == syntax::OutputRate::snapshot)
      selection.kinds = {true, true}, selection.summarises_chunks = false;
  }
  // A snapshot must hear of every row that comes and goes, so `having` becomes a last output.
  const bool shows_having = written.selection.having && !selection.summarises_chunks;
  if (shows_having) hidden.push_back({{Op::constant, written.at, {}, {Type::boolean}}, {"#having", written.at}});
  bind_selection(written.selection, hidden, bind_from(written, blank, query), selection);
  if (shows_having) selection.outputs.back() = std::exchange(selection.having, std::nullopt).value();
  match_databases(blank.plan, query);
  if (written.selection.outputs.empty()) require_distinct_names(selection.schema, written.at);
}

}  // namespace catena::query
