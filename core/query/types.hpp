// The types of SiddhiQL, shared by the syntax tree, the plan and the engine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace catena {

/// Milliseconds since 1970, or a span of them.
using Time = int64_t;
inline constexpr Time never = INT64_MAX;

/// The numbers are in the order in which they widen.
enum class Type : uint8_t { int32, int64, float32, float64, boolean, string, object };

inline constexpr std::string_view type_names[] = {"int", "long", "float", "double", "bool", "string", "object"};
constexpr std::string_view name_of(Type type) { return type_names[static_cast<size_t>(type)]; }
constexpr bool is_number(Type type) { return type <= Type::float64; }
constexpr bool is_integer(Type type) { return type <= Type::int64; }

struct Attribute {
  std::string name;
  Type type = Type::object;

  friend bool operator==(const Attribute&, const Attribute&) = default;
  void persist(auto& archive) { archive(name, type); }
};

using Schema = std::vector<Attribute>;

inline std::optional<size_t> find_attribute(const Schema& schema, std::string_view name) {
  for (size_t i = 0; i < schema.size(); ++i) {
    if (schema[i].name == name) return i;
  }
  return std::nullopt;
}

/// "(symbol string, price double)"
inline std::string describe(const Schema& schema) {
  std::string text;
  for (const auto& [name, type] : schema)
    text.append(text.empty() ? "" : ", ").append(name + " ").append(name_of(type));
  return "(" + text + ")";
}

namespace query {

struct Constant {
  Type type = Type::int32;
  int64_t integer = 0;  // int, long and bool
  double real = 0;
  std::string text = {};
};

enum class Op : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  modulo,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  logical_not,
  is_null,
  in_table,
  widen,
  constant,
  attribute,
  call,
};

inline constexpr std::string_view op_symbols[] = {"+",  "-",  "*",  "/",   "%",  "<",   "<=",      ">",
                                                  ">=", "==", "!=", "and", "or", "not", "is null", "in"};
constexpr std::string_view symbol_of(Op op) { return op_symbols[static_cast<size_t>(op)]; }

/// Which of a window's events a query passes on.
struct EventKinds {
  bool current = true;
  bool expired = false;
};

}  // namespace query
}  // namespace catena
