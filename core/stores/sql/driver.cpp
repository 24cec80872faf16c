#include "core/stores/sql/driver.hpp"

#include "core/stores/sql/render.hpp"
#include "core/support/diagnostic.hpp"
#include "core/support/text.hpp"

namespace catena::store::sql {

bool ExistingTable::has(std::string_view feature) const {
  return std::ranges::any_of(features, [&](const std::string& each) { return equal_ignoring_case(each, feature); });
}

std::vector<std::vector<std::string>> Connection::texts(const std::string& sql, std::initializer_list<Value> parameters,
                                                        size_t width) {
  std::vector<std::vector<std::string>> rows;
  prepare(sql, std::vector(parameters.size(), Type::string), std::vector(width, Type::string))
      ->query(parameters, [&](std::span<const Value> row) {
        rows.emplace_back();
        for (const Value& cell : row) rows.back().emplace_back(cell.is_null() ? "" : cell.text());
      });
  return rows;
}

std::optional<ExistingTable> Connection::look_up(const Catalogue& catalogue, const std::string& schema,
                                                 const std::string& name) {
  const auto marker = [&](int number) {
    return fill(dialect().parameters[static_cast<size_t>(Type::string)], fill(dialect().marker, number));
  };
  std::vector<std::string> path = {schema, name};
  const auto ask = [&](std::string_view query, size_t width) {
    return texts(fill(query, marker(1), marker(2)), {path[0], path[1]}, width);
  };
  const auto candidates = ask(catalogue.tables, 2);
  if (candidates.empty()) return std::nullopt;
  path =
      std::ranges::max(candidates, {}, [&](const auto& each) { return 2 * (each[1] == name) + (each[0] == schema); });

  ExistingTable table{quoted(path[0], dialect()) + "." + quoted(path[1], dialect()), {}, {}};
  for (const auto& row : ask(catalogue.columns, 5))
    table.columns.push_back({row[0], row[1], row[2] == "1", row[3], row[4]});
  const auto keys = ask(catalogue.keys, 2);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i == 0 || keys[i][0] != keys[i - 1][0]) table.unique_keys.emplace_back();
    table.unique_keys.back().push_back(keys[i][1]);
  }
  for (const std::string_view query : catalogue.features) {
    for (const auto& row : ask(query, 1)) table.features.push_back(row[0]);
  }
  return table;
}

Value parse_cell(std::string_view text, Type type) {
  const auto or_text = [&](auto number) { return number ? Value(*number) : Value(text); };
  if (type >= Type::string) return text;
  if (type == Type::boolean) return text.starts_with('t') || text == "1";
  if (type == Type::float64) return or_text(parse_number<double>(text));
  if (type == Type::float32) return or_text(std::optional<double>(parse_number<float>(text)));
  const size_t last = text.find_last_not_of('0');  // a decimal such as 12.00 is whole too
  return or_text(parse_number<int64_t>(last < text.size() && text[last] == '.' ? text.substr(0, last) : text));
}

void fail_by_state(std::string_view state, std::string_view cause) {
  const auto is = [&](auto... starts) { return (state.starts_with(starts) || ...); };
  if (is("09", "22", "23", "27", "40002", "44", "45")) throw Refused(cause);
  if (is("08", "25006", "40", "HYT")) throw Unreachable("{}", cause);
  throw Error("{}", cause);
}

Settings::Settings(Value options) {
  constexpr std::string_view unused[] = {"jdbc.driver.name",  "pool.properties", "field.length",
                                         "table.check.query", "use.collation",   "allow.null.values"};
  const std::pair<std::string_view, std::string*> known[] = {
      {"jdbc.url", &url}, {"username", &username}, {"password", &password}, {"odbc.driver", &odbc_driver}};
  for (const auto& [key, value] : options.fields()) {
    const std::string name = lower_case(key.text());
    if (const auto* found = std::ranges::find(known, name, [](const auto& each) { return each.first; });
        found != std::end(known)) {
      *found->second = value.text();
    } else if (std::ranges::count(unused, name) == 0) {
      throw BadOption(key.text(),
                      fmt::format("an rdbms store has no option '{}'; {}", name,
                                  suggest(name, {"jdbc.url", "username", "password", "table.name", "odbc.driver"})));
    }
  }
  url = without_prefix(trim(url), "jdbc:");
}

}  // namespace catena::store::sql
