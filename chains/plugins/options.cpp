#include "chains/plugins/options.hpp"

#include <fmt/format.h>

#include "core/support/text.hpp"

namespace catena::chains {
namespace {

std::optional<Value> convert_scalar(const catena_option& option, const std::string& text) {
  if (option.type == CATENA_OPTION_BOOLEAN) return parse_boolean(text);
  if (option.type == CATENA_OPTION_REAL) return parse_number<double>(text);
  if (option.type == CATENA_OPTION_INTEGER) {
    const auto number = parse_number<int64_t>(text);
    return number && *number >= option.minimum && *number <= option.maximum ? std::optional<Value>(*number)
                                                                            : std::nullopt;
  }
  return !option.choices || std::ranges::count(split(option.choices, '|'), text) > 0 ? std::optional<Value>(text)
                                                                                     : std::nullopt;
}

Value convert(const catena_option& option, const Node& node, Arena& arena) {
  const std::string what = fmt::format("'{}'", option.name);
  if (option.type == CATENA_OPTION_TREE) return node.to_value(arena);
  if (option.type == CATENA_OPTION_TEXTS) {
    const std::span<const Node> written = node.as_list(what);
    const auto items = arena.allocate<Value>(written.size());
    std::ranges::transform(written, items.begin(),
                           [&](const Node& item) { return Value(item.as_text("each item of " + what)); });
    return Value::list(items);
  }
  if (const auto value = convert_scalar(option, node.as_text(what))) return *value;
  throw Mistakes(node.at, fmt::format("{} must be {}, not {}", what, describe(option), quote(node.text)),
                 option.choices ? suggest(node.text, split(option.choices, '|'), std::identity()) : "");
}

}  // namespace

std::vector<catena_option> options_of(const catena_plugin& plugin) {
  std::vector<catena_option> options;
  const auto* next = reinterpret_cast<const char*>(plugin.options);
  for (; options.size() < plugin.option_count; next += options.back().struct_size)
    options.push_back(*reinterpret_cast<const catena_option*>(next));
  return options;
}

Value default_of(const catena_plugin& plugin, const catena_option& option, Arena& arena) {
  if (option.required != 0 || !plugin.defaults) return {};
  const Value value = Value(plugin.defaults(&arena))[option.name];
  return value == Value("") || value == Value::list({}) ? Value() : value;
}

std::string describe(const catena_option& option) {
  if (option.choices) return fmt::format("one of {}", fmt::join(split(option.choices, '|'), ", "));
  if (option.type == CATENA_OPTION_INTEGER && option.minimum >= 0) {
    return option.maximum >= INT32_MAX ? fmt::format("an integer from {} up", option.minimum)
                                       : fmt::format("an integer from {} to {}", option.minimum, option.maximum);
  }
  constexpr std::string_view types[] = {"true or false",           "an integer", "a number", "text",
                                        "text or a list of texts", "YAML"};
  return std::string(types[option.type]);
}

Value check_options(const catena_plugin& plugin, const Node& alias, const Node& written, Arena& arena) {
  const std::vector<catena_option> declared = options_of(plugin);
  const auto find = [&](std::string_view name) { return std::ranges::find(declared, name, &catena_option::name); };
  Report report;
  std::vector<Field> known, others;
  std::string guesses;
  for (const Node::Entry& entry : written.as_map(fmt::format("the options of '{}'", alias.text))) {
    const auto option = entry.name() == "*" ? declared.end() : find(entry.name());
    const bool is_blank =
        entry.value.form == Node::null || (entry.value.form == Node::scalar && entry.value.text.empty());
    if (option != declared.end()) {
      Field& field = known.emplace_back(Field{entry.name(), is_blank ? Value() : Value(false)});
      if (!is_blank) report.attempt([&] { field.value = convert(*option, entry.value, arena); });
    } else if (find("*") != declared.end()) {
      others.push_back({entry.name(), entry.value.to_value(arena)});
    } else {
      const std::string hint = suggest(entry.name(), declared, &catena_option::name);
      report.error(entry.key.at, fmt::format("'{}' has no option '{}'", alias.text, entry.name()), hint);
      guesses += hint;
    }
  }
  known.push_back({"*", Value::map(arena.copy<Field>(others))});
  const Value options = Value::map(arena.copy<Field>(known));
  for (const catena_option& option : declared) {
    const bool was_misspelt = guesses.find(fmt::format("'{}'", option.name)) != std::string::npos;
    if (option.required == 0 || !options[option.name].is_null() || was_misspelt) continue;
    report.error(alias.at, fmt::format("'{}' needs the option '{}'", alias.text, option.name),
                 "it is " + describe(option));
  }
  report.throw_errors();
  return options;
}

}  // namespace catena::chains
