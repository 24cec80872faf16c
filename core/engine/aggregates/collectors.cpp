// Aggregates that collect their values into a list, a map or a string. A result costs as much as its size.
#include "core/engine/aggregates/configured_aggregate.hpp"
#include "core/engine/evaluate.hpp"
#include "core/engine/functions/collections.hpp"
#include "core/engine/functions/java.hpp"
#include "core/engine/functions/json_text.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using namespace query;

// Values in their stored form, each after its size, in the order in which they came.
class Bag {
 public:
  void add(Value value, Arena& arena) { Encoder{bytes_}(encode(value, arena)); }

  /// Takes out the first that is the same or, if the value is to keep its place while any is left, the last.
  void remove(Value value, bool keeps_place, Arena& arena) {
    const std::string_view wanted = encode(value, arena);
    char *start = nullptr, *end = nullptr, *next = bytes_.data() + departed_;
    for (Decoder in(held()); !in.done() && (keeps_place || !start);) {
      const auto entry = in.read<std::string_view>();
      char* const after = next + (entry.end() - next);
      if (entry == wanted) start = next, end = after;
      next = after;
    }
    if (!start) return;
    std::copy_backward(bytes_.data() + departed_, start, end);
    departed_ += end - start;
    if (2 * departed_ >= bytes_.size()) bytes_.drop_front(std::exchange(departed_, 0));
  }

  std::span<Value> values(Arena& arena) const {
    size_t count = 0;
    for (Decoder in(held()); !in.done(); ++count) in.read<std::string_view>();
    Decoder in(arena.copy(held()));
    return {tabulate(count, arena, [&](size_t) { return Decoder(in.read<std::string_view>()).value(arena); }), count};
  }

  /// Replaces the values by `condensed(values)`, each time that they have doubled.
  void condense(const auto& condensed, Arena& arena) {
    if (bytes_.size() < 2 * condensed_size_) return;
    const List kept = condensed(values(arena));
    *this = {};
    for (const Value& value : kept) add(value, arena);
    condensed_size_ = bytes_.size();
  }

  bool is_empty() const { return held().empty(); }
  void persist(Encoder& archive) const { archive(held()); }
  void persist(Decoder& archive) { bytes_.append(archive.read<std::string_view>()); }

 private:
  std::string_view held() const { return bytes_.view().substr(departed_); }

  Buffer bytes_;
  size_t departed_ = 0, condensed_size_ = 0;
};

// What all of them share. With no expiry to undo, one that ignores repeats need not keep them.
struct Collector {
  using State = Bag;

  Collector(const Expr& call, bool removes) : removes(removes) {
    for (const Expr& option : std::span(call.operands).subspan(1)) {
      if (option.type == Type::boolean) is_distinct = option.constant.integer != 0;
      if (option.type == Type::string) texts.push_back(option.constant.text);
    }
  }

  void add(Bag& bag, Value value, Arena& arena) const {
    bag.add(value, arena);
    if (is_distinct && !removes) bag.condense([&](List values) { return without_repeats(values, arena); }, arena);
  }
  static void remove(Bag& bag, Value value, Arena& arena) { bag.remove(value, false, arena); }
  List values(const Bag& bag, Arena& arena) const {
    return is_distinct ? without_repeats(bag.values(arena), arena) : bag.values(arena);
  }

  bool removes, is_distinct = false;
  std::vector<std::string_view> texts;
};

struct ListCollector : Collector {
  using Collector::Collector;
  Value result(const Bag& bag, Arena& arena) const { return Value::list(values(bag, arena)); }
};

// Its argument is a list.
struct ListMerger : ListCollector {
  using ListCollector::ListCollector;
  void add(Bag& bag, Value list, Arena& arena) const {
    for (const Value& value : list.items()) Collector::add(bag, value, arena);
  }
  static void remove(Bag& bag, Value list, Arena& arena) {
    for (const Value& value : list.items()) Collector::remove(bag, value, arena);
  }
};

// Its argument is a map.
struct MapMerger : Collector {
  using Collector::Collector;
  static Value merged(List maps, Arena& arena) { return Value::map(without_repeats(all_fields(maps, arena), arena)); }

  void add(Bag& bag, Value map, Arena& arena) const {
    if (!map.fields().empty()) bag.add(map, arena);
    if (!removes && !bag.is_empty())
      bag.condense([&](List maps) { return arena.list({merged(maps, arena)}).items(); }, arena);
  }
  static Value result(const Bag& bag, Arena& arena) { return merged(bag.values(arena), arena); }
};

// As in Siddhi, the repeats of a value follow its first occurrence.
struct Grouper : Collector {
  using Collector::Collector;
  static void remove(Bag& bag, Value value, Arena& arena) { bag.remove(value, true, arena); }
  std::span<Value> grouped(const Bag& bag, Arena& arena) const {
    const List all = values(bag, arena);
    const auto firsts = first_positions(all, arena);
    std::ranges::sort(firsts);
    return {gather(all.data(), firsts, arena), all.size()};
  }
};

template <bool as_text>
struct JsonGrouper : Grouper {
  using Grouper::Grouper;
  Value result(const Bag& bag, Arena& arena) const {
    const Value list = Value::list(grouped(bag, arena));
    const Value whole = texts.empty() ? list : arena.map({{texts[0], list}});
    try {
      return as_text ? to_text(whole, arena) : whole;
    } catch (const Error&) {
      return {};  // an object may hold bytes that are not text, and JSON has no form for those
    }
  }
};

struct Concatenator : Grouper {
  using Grouper::Grouper;
  void add(Bag& bag, Value text, Arena& arena) const {
    if (!text.is_null()) Grouper::add(bag, text, arena);
  }
  Value result(const Bag& bag, Arena& arena) const {
    const auto parts = grouped(bag, arena);
    if (texts.size() > 1) {
      std::ranges::sort(parts, [](Value a, Value b) { return java_compare(a.text(), b.text(), false) < 0; });
      if (equal_ignoring_case(texts[1], "DESC")) std::ranges::reverse(parts);
    }
    const std::string_view separator = texts.empty() ? "," : texts[0];
    thread_local Buffer text;
    text.clear();
    for (const Value& part : parts) {
      if (&part != parts.data()) text.append(separator);
      text.append(part.text());
    }
    return arena.copy(text.view());
  }
};

// The functions that check the aggregates' arguments. Apps cannot call the last.
const Catalog& checks() {
  static const Catalog catalog = [] {
    Catalog all = builtins();
    add_functions(all, {function("json:parse", "json", "", [](Arena& arena, Value json) {
                    return json.is_string() ? read_json(json.text(), arena) : json;
                  })});
    return all;
  }();
  return catalog;
}

// An aggregate cannot fail, so whatever may is done first, by a call to a function with the first `count` arguments.
void pass_through(const char* name, size_t count, Expr& call) {
  Expr inner{Op::call, Type::object, call.at, {call.operands.begin(), call.operands.begin() + count}};
  inner.callee = &find_callee(checks(), name, call.at, Declaration::function);
  check_arguments(inner);
  inner.callee->resolve(inner);
  call.operands.erase(call.operands.begin() + 1, call.operands.begin() + count);
  call.operands[0] = std::move(inner);
}

template <size_t levels>
Column check_nesting(const Expr& call, Evaluator& e) {
  const Column values = e(call.operands[0]);
  for (size_t row = 0; row < e.size; ++row) {
    if (e.is_wanted(row) && !is_nestable(values.at(row), levels)) e.fail(row, too_deep);
  }
  return values;
}

// The argument will lie `levels` down in the result. The check has no name, so saved state knows the call without it.
template <size_t levels>
void limit_nesting(Expr& call) {
  static const Function check{{Function::function, "", "", {}, returns<Type::object>}, check_nesting<levels>, true};
  call.type = Type::object;
  if (call.operands[0].type != Type::object) return;
  Expr checked{Op::call, Type::object, call.at, {call.operands[0]}};
  checked.callee = &check;
  call.operands[0] = std::move(checked);
}

void resolve_group_as_object(Expr& call) {
  pass_through("json:parse", 1, call);
  const bool has_key = call.operands.size() > 1 && call.operands[1].type == Type::string;
  has_key ? limit_nesting<2>(call) : limit_nesting<1>(call);
}

const char* check_order(catena_value order) {
  const std::string name = lower_case(Value(order).text());
  return name == "asc" || name == "desc" ? nullptr : "an order is ASC or DESC";
}

}  // namespace

void declare_collectors(Catalog& catalog) {
  constexpr auto aggregate = Declaration::aggregate;
  constexpr uint8_t option = Parameter::constant | Parameter::optional;
  constexpr Parameter distinct{"distinct", takes::boolean, option};
  static const std::vector<Parameter> documents = {
      {"json", takes::string | takes::object}, {"enclosingKey", takes::string, option}, distinct};
  static const AggregateType types[] = {
      {{aggregate,
        "str:groupConcat",
        "The strings joined by a separator, by default a comma, and perhaps sorted 'ASC' or 'DESC'. Equal ones come "
        "together.",
        {{"text", takes::string},
         {"separator", takes::string, option},
         distinct,
         {"order", takes::string, option, check_order}},
        returns<Type::string>},
       make_configured<Concatenator>},
      {{aggregate, "list:collect", "A list of the values.", {{"value", takes::any}, distinct}, limit_nesting<1>},
       make_configured<ListCollector>},
      {{aggregate,
        "list:merge",
        "A list of the values of all the lists.",
        {{"list", takes::object}, distinct},
        [](Expr& call) { pass_through("list:clone", 1, call); }},
       make_configured<ListMerger>},
      {{aggregate,
        "map:collect",
        "A map of each key to its latest value.",
        {{"key", takes::any}, {"value", takes::any}},
        [](Expr& call) { pass_through("map:create", 2, call); }},
       make_configured<MapMerger>},
      {{aggregate,
        "map:merge",
        "A map of each key of the maps to its latest value.",
        {{"map", takes::object}},
        [](Expr& call) { pass_through("map:clone", 1, call); }},
       make_configured<MapMerger>},
      {{aggregate, "json:group", "A JSON array of the documents, perhaps under a key. Equal ones come together.",
        documents, [](Expr& call) { pass_through("json:parse", 1, call), call.type = Type::string; }},
       make_configured<JsonGrouper<true>>},
      {{aggregate, "json:groupAsObject", "As json:group, as an object.", documents, resolve_group_as_object},
       make_configured<JsonGrouper<false>>},
  };
  declare_all(types, catalog);
}

}  // namespace catena::engine
