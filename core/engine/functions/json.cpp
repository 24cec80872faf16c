// The `json` namespace. A document is a string of JSON, or an object.
#include "core/support/json.hpp"

#include "core/engine/functions/adapter.hpp"
#include "core/engine/functions/collections.hpp"
#include "core/engine/functions/java.hpp"
#include "core/engine/functions/json_path.hpp"
#include "core/engine/functions/json_text.hpp"
#include "core/support/binary.hpp"
#include "core/support/text.hpp"

namespace catena {
namespace {

struct Document : Value {};

}  // namespace

template <>
struct Argument<Document> {
  static constexpr catena_parameter declared{1 << CATENA_STRING | 1 << CATENA_OBJECT, 0, nullptr};
  Document operator()(Place at) const {
    return {at.value().is_string() ? engine::read_json(at.value().text(), at.arena()) : at.value()};
  }
};

}  // namespace catena

namespace catena::engine {
namespace {

using Text = std::string_view;

Text as_json(Value value, Arena& arena) {
  return value.is_string() ? arena.copy(to_json(value)) : to_text(value, arena);
}

// A list of one stands for its item, so that a filter can pick a value.
Value single(const Document& json, const JsonPath& path, Arena& arena) {
  const Value found = path.read(json, arena).value_or(Value());
  return found.is(Kind::list) && found.items().size() == 1 ? found.items()[0] : found;
}

template <class T>
catena_function getter(const char* name, const char* summary) {
  return function(name, "json, path", summary,
                  [](Arena& arena, Document json, const JsonPath& path) -> std::optional<T> {
                    const Value found = single(json, path, arena);
                    if (found.is_null() || found.is(Kind::list) || found.is(Kind::map)) return std::nullopt;
                    const Text text = to_text(found, arena);
                    if constexpr (std::same_as<T, bool>) {
                      return equal_ignoring_case(text, "true");
                    } else {
                      return java_number<T>(text);
                    }
                  });
}

// Works on a copy in which no part is shared, so that it can be changed in place.
Value set_element(Value json, const JsonPath& path, Value element, std::optional<Text> key, Arena& arena) {
  const Value root = deep_copy(json, arena);
  const Value parsed = element.is_string() ? read_container_or_keep(element.text(), arena) : element;
  std::vector<const Value*> targets = path.locate(root, arena);
  std::ranges::reverse(targets);  // inner ones first, since changing a container copies what it holds
  Value result = root;
  for (const Value* target : targets) {
    Value& changed = target == &root ? result : *const_cast<Value*>(target);
    if (changed.is(Kind::list)) {
      changed = Value::list(joined({changed.items(), List(&parsed, 1)}, arena));
    } else if (!key && target != &root) {
      changed = element;
    } else if (key && changed.is(Kind::map)) {
      changed = arena.with(changed, *key, parsed);
    }
  }
  return nestable(result, 0);
}

template <bool as_text>
catena_function tokenizer(const char* name, const char* summary) {
  return function(name, "json, path, dropsIfMissing", summary,
                  [](Arena& arena, Nullable<Document> json, const JsonPath& path, std::optional<bool> drops) -> List {
                    const Value found = json ? path.read(*json, arena).value_or(Value()) : Value();
                    if (found.is_null() || found == Value::list({}))
                      return drops.value_or(true) ? List() : arena.list({Value()}).items();
                    const auto elements = arena.copy(found.is(Kind::list) ? found.items() : List(&found, 1));
                    if (as_text && !found.is_string()) {
                      for (Value& element : elements) element = as_json(element, arena);
                    }
                    return elements;
                  });
}

template <Type type>
Schema json_element(const query::Expr& /*call*/) {
  return {{"jsonElement", type}};
}

}  // namespace

void declare_json(query::Catalog& catalog) {
  const std::vector functions = {
      getter<bool>("json:getBool", "Whether the value at a path is true."),
      getter<double>("json:getDouble", "The double at a path, or null."),
      getter<float>("json:getFloat", "The float at a path, or null."),
      getter<int32_t>("json:getInt", "The int at a path, or null."),
      getter<int64_t>("json:getLong", "The long at a path, or null."),
      function("json:getObject", "json, path", "The value at a path, or null. A list of one gives its item.",
               [](Arena& arena, Document json, const JsonPath& path) { return single(json, path, arena); }),
      function("json:getString", "json, path", "The string at a path, or any other value as JSON, or null.",
               [](Arena& arena, Document json, const JsonPath& path) {
                 const Value found = path.read(json, arena).value_or(Value());
                 return found.is_null() ? std::nullopt : std::optional(to_text(found, arena));
               }),
      function("json:isExists", "json, path", "Whether a path leads somewhere.",
               [](Arena& arena, Document json, const JsonPath& path) { return path.read(json, arena).has_value(); }),
      function("json:setElement", "json, path, element, key",
               "The document with an element added to the list at a path, put under a key of the map there, or put "
               "in place of the value there.",
               [](Arena& arena, Document json, const JsonPath& path, Value element, std::optional<Text> key) {
                 return set_element(json, path, element, key, arena);
               }),
      function("json:toObject", "json", "The value that a string of JSON stands for, or null if it is not JSON.",
               [](Arena& arena, Text json) {
                 try {
                   return read_json(json, arena);
                 } catch (const Error&) {
                   return Value();
                 }
               }),
      function("json:toString", "value, escaped", "The value as JSON; if escaped, as a JSON string that holds that.",
               [](Arena& arena, Value value, std::optional<bool> escaped) {
                 return as_json(escaped.value_or(false) ? as_json(value, arena) : value, arena);
               }),
  };
  add_functions(catalog, functions);
  add_splitter(catalog, json_element<Type::string>,
               tokenizer<true>("json:tokenize",
                               "An event for each element at a path, as JSON. With none, the event is dropped, unless "
                               "dropsIfMissing is false."));
  add_splitter(catalog, json_element<Type::object>,
               tokenizer<false>("json:tokenizeAsObject", "As json:tokenize, with each element as an object."));
}

}  // namespace catena::engine
