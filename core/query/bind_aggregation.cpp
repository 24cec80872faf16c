// An incremental aggregation is a query that groups by unit of time, start of the period and its own keys, and keeps
// each group's latest result in a store.
#include "core/query/annotations.hpp"
#include "core/query/bind_query.hpp"
#include "core/support/text.hpp"

namespace catena::query {
namespace {

using syntax::Expression;

constexpr std::string_view latest_column = "#latest";

std::vector<Rollup::Unit> units_of(const syntax::Definition& written) {
  std::vector<Rollup::Unit> units;
  for (const auto& [name, at] : written.durations) {
    const auto unit = Rollup::unit_named(name);
    if (!unit)
      throw Mistakes(at, quote(name) + " is not a unit of time here",
                     suggest(name, Rollup::unit_names, std::identity()));
    if (written.durations_are_range && !units.empty()) {
      if (*unit < units[0]) throw Mistakes(at, "the smaller unit comes first");
      while (units.back() < *unit) units.push_back(static_cast<Rollup::Unit>(units.back() + 1));
    }
    if (std::ranges::count(units, *unit) == 0) units.push_back(*unit);
  }
  return units;
}

void refuse_clauses(const syntax::Definition& written) {
  const syntax::Selection& selection = written.selection;
  if (selection.outputs.empty()) throw Mistakes(written.name.at, "an aggregation must list what it selects");
  if (selection.having || !selection.order_by.empty() || selection.limit || selection.offset)
    throw Mistakes(written.name.at, "an aggregation takes no having, order by, limit or offset",
                   "put it in the query that reads the aggregation");
  for (const auto& [role, expression] : written.aggregated.handlers) {
    if (role == syntax::Handler::window) throw Mistakes(expression.at, "an aggregation takes no window");
  }
}

// The outputs that are neither aggregates nor keys.
std::vector<size_t> plain_outputs(const Selection& selection) {
  std::vector<size_t> found;
  for (size_t i = 0; i < selection.outputs.size() - selection.hidden; ++i) {
    const auto is_key = [&](const Expr& key) { return canonical(key) == canonical(selection.outputs[i]); };
    if (!selection.is_aggregate(i) && std::ranges::none_of(selection.group_by, is_key)) found.push_back(i);
  }
  return found;
}

// With `keeps_latest`, a late event leaves plain outputs as the latest event of their period gave them.
syntax::Action upsert_into(const Store& store, const std::vector<size_t>& keeps_latest) {
  syntax::Action action;
  action.verb = syntax::Action::upsert;
  action.target = {store.name, store.at};
  const auto given = [&](std::string_view name) { return make_attribute(name, store.at); };
  const auto stored = [&](std::string_view name) { return make_attribute(name, store.at, store.name); };
  for (size_t column = 0; column < store.schema.size(); ++column) {
    const std::string& name = store.schema[column].name;
    Expression value = given(name);
    if (std::ranges::count(keeps_latest, column) > 0)
      value = make_call("ifThenElse", {make_binary(Op::equal, given(Rollup::time_column), given(latest_column)), value,
                                       stored(name)});
    action.assignments.push_back({stored(name), value});
    if (std::ranges::count(store.primary_key, column) == 0) continue;
    const Expression same = make_binary(Op::equal, stored(name), given(name));
    action.condition = action.condition ? make_binary(Op::logical_and, *action.condition, same) : same;
  }
  return action;
}

}  // namespace

void bind_aggregation(const syntax::Definition& written, const Scope& blank, Plan& plan, Query& query, Report& report) {
  refuse_clauses(written);
  const Span& at = written.name.at;
  Schema row = bind_input(written.aggregated, blank, query);
  add_attributes(row, {{{std::string(Rollup::start_column), at}, Type::int64}});
  row.push_back({std::string(Rollup::time_column), Type::int64});
  row.push_back({std::string(Rollup::unit_column), Type::int32});
  Scope scope = blank;
  scope.add({names_of(written.aggregated), row});

  Rollup& rollup = query.rollup.emplace();
  rollup.units = units_of(written);
  rollup.time = scope.bind(written.aggregate_by ? make_call("period:start", {*written.aggregate_by})
                                                : make_call("eventTimestamp", {}));

  // The store's columns are the period's start, the outputs, two times if events have their own, the unit and the keys.
  syntax::Selection selection = written.selection;
  const Expression start = make_attribute(Rollup::start_column, at), unit = make_attribute(Rollup::unit_column, at),
                   time = make_attribute(Rollup::time_column, at);
  selection.outputs.insert(selection.outputs.begin(), {start, start.name});
  selection.group_by.insert(selection.group_by.begin(), {start, unit});
  std::vector<syntax::Selection::Output> hidden;
  if (written.aggregate_by) hidden = {{time, time.name}, {make_call("max", {time}), {std::string(latest_column), at}}};
  hidden.push_back({unit, unit.name});
  for (const Expression& key : written.selection.group_by) hidden.push_back({key, {"#" + key.name.text, key.at}});
  bind_selection(selection, hidden, scope, query.selection);
  query.selection.summarises_chunks = false;

  const Schema& schema = query.selection.schema;
  Store store{Store::table, written.name.text, at, schema, {0}};
  for (size_t i = schema.size() - selection.group_by.size() + 1; i < schema.size(); ++i) store.primary_key.push_back(i);
  store.indexed = {0, store.primary_key[1]};
  for (size_t i = 0; i < schema.size(); ++i) {
    std::string& name = store.saved_as[i].name = canonical(query.selection.outputs[i]);
    while (find_attribute(store.saved_as, name) != i) name += "'";
  }
  annotate(rollup, store, written.annotations, report);
  plan.add(store);
  const std::vector<size_t> keeps_latest =
      written.aggregate_by ? plain_outputs(query.selection) : std::vector<size_t>();
  syntax::Action action = upsert_into(store, keeps_latest);
  query.change.emplace(bind_change(action, schema, {}, blank)).search.nulls_are_equal = true;
  action.verb = syntax::Action::remove;
  rollup.purge = bind_change(action, schema, {}, blank);
  plan.stores.back().sort = Store::aggregation;
}

Expression period_condition(const syntax::Period& period, const std::string& name, const Rollup& rollup) {
  const std::vector<Expression>& within = period.within;
  if (within.size() > 2)
    throw Mistakes(within[2].at, "'within' takes a start and an end, or one text such as '2026-03-** **:**:**'");
  if (within.size() == 1 && within[0].op == Op::constant && within[0].constant.type != Type::string)
    throw Mistakes(within[0].at, "this period has no end", "add a second time after a comma");
  const auto column = [&](std::string_view column_name) { return make_attribute(column_name, period.per.at, name); };
  std::vector<Expression> units{period.per};
  for (const Rollup::Unit unit : rollup.units)
    units.push_back({Op::constant, period.per.at, {}, {Type::string, 0, 0, std::string(Rollup::unit_names[unit])}});
  const Expression end = make_call(within.size() == 1 ? "period:end" : "period:start", {within.back()});
  return make_binary(
      Op::logical_and, make_binary(Op::equal, column(Rollup::unit_column), make_call("period:unit", units)),
      make_binary(Op::logical_and,
                  make_binary(Op::greater_equal, column(Rollup::start_column), make_call("period:start", {within[0]})),
                  make_binary(Op::less, column(Rollup::start_column), end)));
}

}  // namespace catena::query
