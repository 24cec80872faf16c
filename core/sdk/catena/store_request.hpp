// What Catena asks of a store, as plain data.
#pragma once

#include <optional>
#include <vector>

#include <catena/value.hpp>

namespace catena::store {

/// The types of SiddhiQL. As values, both integers are int64, both reals are doubles, and an object is JSON text.
enum class Type : uint8_t { int32, int64, float32, float64, boolean, string, object };

constexpr bool is_integer(Type type) { return type <= Type::int64; }

struct Column {
  std::string name;
  Type type = Type::string;

  void members(auto visit) { visit("name", name), visit("type", type); }
};

struct Table {
  std::string name;
  std::vector<Column> columns;
  std::vector<size_t> primary_key, indexed;
  /// Whether an app changes it, and in which ways.
  bool is_written = false, is_inserted_into = false, is_updated = false, is_deleted_from = false;

  void members(auto visit) {
    visit("name", name), visit("columns", columns), visit("primary_key", primary_key), visit("indexed", indexed);
    visit("is_written", is_written), visit("is_inserted_into", is_inserted_into);
    visit("is_updated", is_updated), visit("is_deleted_from", is_deleted_from);
  }
};

/// An expression, with SiddhiQL's meaning. Text is compared and ordered by its bytes. A condition is never null, and
/// stands only where a condition is wanted.
struct Term {
  enum Op : uint8_t {
    // Every store computes these.
    column,
    parameter,
    equal,  // false if either side is null, as are the other comparisons
    is_null,
    both,
    either,
    // These only if it says so.
    negation,
    less,
    less_equal,
    greater,
    greater_equal,
    /// Null if either side is. Integers wrap around, and their division cuts towards zero. A float is rounded to one.
    add,
    subtract,
    multiply,
    divide,  // by zero gives null
    remainder,
    widen,     // a number to this term's type
    choose,    // a condition, the value if it holds, and the value if not
    coalesce,  // the first of any number that is not null
    // Aggregates. All but the counts skip nulls, and are null if that leaves nothing.
    count,
    count_distinct,  // with null as one value
    sum,
    average,
    minimum,
    maximum,
  };

  Op op = column;
  Type type = Type::boolean;
  size_t index = 0;  // of the column or the parameter
  std::vector<Term> operands = {};

  void members(auto visit) { visit("op", op), visit("type", type), visit("index", index), visit("operands", operands); }
};

struct Request {
  enum Verb : uint8_t {
    find,
    insert,
    insert_if_absent,  // unless some row meets `where`
    update,
    remove,
  };
  struct Order {
    Term key;
    bool descending = false;  // nulls come last either way

    void members(auto visit) { visit("key", key), visit("descending", descending); }
  };
  struct Assignment {
    size_t column = 0;
    /// Reads no other column that the request sets. It may have on longs any arithmetic that the store computes on
    /// ints, and the store may then refuse an overflow.
    Term value;

    void members(auto visit) { visit("column", column), visit("value", value); }
  };

  Verb verb = find;
  Table table;
  std::vector<Type> parameters;
  std::optional<Term> where;

  // For `find`. There may be no outputs, and then only the number of rows matters.
  std::vector<Term> outputs;
  /// One row for each group. With no groups, one row if any row meets `where`, and otherwise none.
  bool is_grouped = false;
  std::vector<Term> groups;  // columns
  std::optional<Term> having;
  std::vector<Order> order;  // only with a limit or an offset
  size_t offset = 0;
  std::optional<size_t> limit;

  /// For `update`; for the inserts, a parameter for each column.
  std::vector<Assignment> assignments;

  void members(auto visit) {
    visit("verb", verb), visit("table", table), visit("parameters", parameters), visit("where", where);
    visit("outputs", outputs), visit("is_grouped", is_grouped), visit("groups", groups), visit("having", having);
    visit("order", order), visit("offset", offset), visit("limit", limit), visit("assignments", assignments);
  }
};

/// Sets of values for a request's parameters, one set after another. None is NaN.
struct Parameters {
  std::span<const Value> values;
  size_t sets = 0;

  size_t width() const { return sets == 0 ? 0 : values.size() / sets; }
  std::span<const Value> operator[](size_t set) const { return values.subspan(set * width(), width()); }
  Parameters part(size_t first, size_t count) const {
    return {values.subspan(first * width(), count * width()), count};
  }
};

/// What a store is, before it has connected.
struct Traits {
  /// Tables whose stores give the same place share one store, and so one transaction. Never shown.
  std::string place;
  /// For messages: "PostgreSQL at db:5432/shop". It has no secrets.
  std::string label;
  bool groups = false;  // it takes `is_grouped`, `groups` and `having`
  bool orders = false;  // it takes `order`, `offset` and `limit`
  /// Only this is asked again, once its tables are open: whether a change to one can bear on another, as it can
  /// through a trigger or a view. The apps that write to them then take their events one at a time.
  bool links_tables = false;

  void members(auto visit) {
    visit("place", place), visit("label", label), visit("groups", groups), visit("orders", orders);
    visit("links_tables", links_tables);
  }
};

/// How far one writer's input has been applied. It is kept in the database, and committed with the changes.
struct Mark {
  std::string writer;
  int64_t position = 0;

  void members(auto visit) { visit("writer", writer), visit("position", position); }
};

/// What is left after a database has refused some values.
struct Refusal {
  /// How many of the first sets of parameters have taken effect. None of the others has.
  size_t done = 0;
  /// All since begin() has been undone instead, and no transaction is open.
  bool has_rolled_back = false;

  void members(auto visit) { visit("done", done), visit("has_rolled_back", has_rolled_back); }
};

// The same data as values, for the C boundary.

template <class T>
Value to_value(const T& item, Arena& arena) {
  if constexpr (std::same_as<T, Value>) {
    return item;
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<int64_t>(item);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return item;
  } else if constexpr (std::same_as<T, std::string>) {
    return arena.copy(std::string_view(item));
  } else if constexpr (std::same_as<T, Parameters>) {
    return arena.map({{"values", Value::list(item.values)}, {"sets", item.sets}});
  } else if constexpr (requires { item.has_value(); }) {
    return item ? to_value(*item, arena) : Value();
  } else if constexpr (requires { item.size(); }) {
    const std::span<Value> items = arena.allocate<Value>(item.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = to_value(item[i], arena);
    return Value::list(items);
  } else {
    Value map;
    const_cast<T&>(item).members(
        [&](const char* name, const auto& member) { map = arena.with(map, name, to_value(member, arena)); });
    return map;
  }
}

template <class T>
T from_value(Value value) {
  T item{};
  if (value.is_null()) return item;
  if constexpr (std::same_as<T, bool>) {
    item = value.boolean();
  } else if constexpr (std::is_enum_v<T> || std::is_arithmetic_v<T>) {
    item = static_cast<T>(value.integer());
  } else if constexpr (std::same_as<T, std::string>) {
    item = value.text();
  } else if constexpr (std::same_as<T, Parameters>) {
    item = {value["values"].items(), static_cast<size_t>(value["sets"].integer())};
  } else if constexpr (requires { item.has_value(); }) {
    item = from_value<typename T::value_type>(value);
  } else if constexpr (requires { item.size(); }) {
    for (const Value& each : value.items()) item.push_back(from_value<typename T::value_type>(each));
  } else {
    item.members([&]<class Member>(const char* name, Member& member) { member = from_value<Member>(value[name]); });
  }
  return item;
}

}  // namespace catena::store
