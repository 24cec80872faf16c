// Functions that change or test a value's type, by Java's rules.
#include "core/engine/builtins.hpp"
#include "core/engine/evaluate.hpp"
#include "core/engine/functions/java.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using namespace query;

template <class T>
std::optional<T> converted(Value value, Arena& arena) {
  if constexpr (std::same_as<T, Value>) {
    return value;
  } else if constexpr (std::same_as<T, std::string_view>) {
    return java_text(value, arena);
  } else {
    if (value.is(Kind::boolean)) return static_cast<T>(value.boolean());
    if (value.is(Kind::list) || value.is(Kind::map)) return std::nullopt;
    const bool is_text = value.is_string() || value.is(Kind::decimal);
    if constexpr (std::same_as<T, bool>) {
      return is_text ? equal_ignoring_case(to_text(value, arena), "true") : value.real() == 1;
    } else {
      if (is_text) return java_number<T>(to_text(value, arena));
      if (value.is(Kind::integer)) return static_cast<T>(value.integer());
      return std::integral<T> ? saturated<T>(value.real()) : static_cast<T>(value.real());
    }
  }
}

// Numbers in an object have lost their declared types, so any type that holds the number will do.
bool fits(Value value, Type type) {
  if (type == Type::string) return value.is_string();
  if (type == Type::boolean) return value.is(Kind::boolean);
  if (value.is(Kind::integer)) return type != Type::int32 || std::in_range<int32_t>(value.integer());
  return !is_integer(type) && (value.is(Kind::real) || value.is(Kind::decimal));
}

template <bool is_cast>
Column convert(const Expr& call, Evaluator& e) {
  const Column input = e(call.operands[0]);
  if (input.type == call.type) return input;
  bool* const nulls = e.arena.allocate<bool>(e.size).data();
  return with_type(call.type, [&]<class T>(T blank) {
    const auto convert_row = [&](size_t row) -> std::optional<T> {
      const Value value = input.at(row);
      if (value.is_null()) return std::nullopt;
      if (is_cast && !fits(value, call.type)) {
        e.fail(row, fmt::format("cannot cast {} to {}", describe(value.kind()), name_of(call.type)));
        return std::nullopt;
      }
      try {
        return converted<T>(value, e.arena);
      } catch (const Error& error) {
        e.fail(row, error.what());
        return std::nullopt;
      }
    };
    return Column(e.each_row([&](size_t row) {
      const std::optional<T> result = convert_row(row);
      nulls[row] = !result;
      return result.value_or(blank);
    }),
                  nulls);
  });
}

void resolve_target(Expr& call) {
  const Expr& target = call.operands[1];
  const std::span names = std::span(type_names).first(static_cast<size_t>(Type::object));
  const auto found = std::ranges::find(names, lower_case(target.constant.text));
  if (found == names.end()) {
    throw Mistakes(target.at, quote(target.constant.text) + " is not a type to convert to",
                   suggest(target.constant.text, names, std::identity()));
  }
  call.type = static_cast<Type>(found - names.begin());
}

Type natural_type(Value value) {
  if (value.is(Kind::integer)) return std::in_range<int32_t>(value.integer()) ? Type::int32 : Type::int64;
  if (value.is(Kind::real)) return value.is_single_precision() ? Type::float32 : Type::float64;
  return value.is_string() ? Type::string : value.is(Kind::boolean) ? Type::boolean : Type::object;
}

template <Type type>
Function instance_test(std::string_view name, std::string_view summary) {
  return {{Function::function, name, summary, {{"value", takes::any}}, returns<Type::boolean>},
          [](const Expr& call, Evaluator& e) -> Column {
            const Column input = e(call.operands[0]);
            return e.each_row([&](size_t row) {
              return !input.is_null(row) &&
                     type == (input.type == Type::object ? natural_type(input.at(row)) : input.type);
            });
          }};
}

}  // namespace

void declare_conversions(Catalog& catalog) {
  static const std::vector<Parameter> value_and_type = {{"value", takes::any},
                                                        {"type", takes::string, Parameter::constant}};
  static const Function functions[] = {
      {{Function::function, "convert", "The value as another type, or null if it has no such form.", value_and_type,
        resolve_target},
       convert<false>,
       true},
      {{Function::function, "cast", "An object as the type that it holds. Any other type fails the event.",
        value_and_type, resolve_target},
       convert<true>,
       true},
      instance_test<Type::boolean>("instanceOfBoolean", "Whether the value is a bool."),
      instance_test<Type::float64>("instanceOfDouble", "Whether the value is a double."),
      instance_test<Type::float32>("instanceOfFloat", "Whether the value is a float."),
      instance_test<Type::int32>("instanceOfInteger", "Whether the value is an int."),
      instance_test<Type::int64>("instanceOfLong", "Whether the value is a long."),
      instance_test<Type::string>("instanceOfString", "Whether the value is a string."),
  };
  declare_all(functions, catalog);
}

}  // namespace catena::engine
