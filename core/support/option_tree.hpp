// Reading options that are free YAML, with errors that point to the right line.
#pragma once

#include <catena/options.hpp>

#include "core/support/diagnostic.hpp"

namespace catena {

/// The entries of `map`, which is the value of the key `owner`. Null counts as empty.
inline std::span<const Field> entries_of(Value map, Value owner) {
  if (map.is_null()) return {};
  if (!map.is(Kind::map)) throw OptionError(owner, "'{}' must be a map, not {}", owner.text(), describe(map.kind()));
  return map.fields();
}

/// The entries of a list of one-key maps, which is how Apama writes rules that have an order.
inline std::vector<Field> rules_of(Value list, Value owner) {
  std::vector<Field> rules;
  if (list.is_null()) return rules;
  const auto is_rule = [](const Value& item) { return item.is(Kind::map) && item.fields().size() == 1; };
  if (!list.is(Kind::list) || !std::ranges::all_of(list.items(), is_rule)) {
    throw OptionError(owner, "'{}' must be a list in which each item is like '- key: value'", owner.text());
  }
  for (const Value& item : list.items()) rules.push_back(item.fields()[0]);
  return rules;
}

/// Checks a map of texts, all of whose keys must be among `known`.
inline void check_texts(Value map, Value owner, const std::vector<std::string>& known) {
  for (const auto& [key, value] : entries_of(map, owner)) {
    if (std::ranges::count(known, key.text()) == 0)
      throw OptionError(key, "'{}' has no key '{}'; {}", owner.text(), key.text(), suggest(key.text(), known));
    if (!value.is_null() && !value.is_string()) throw OptionError(key, "'{}' must be text", key.text());
  }
}

/// Empty if it is not set.
inline std::string text_in(Value map, std::string_view key) {
  return map[key].is_string() ? std::string(map[key].text()) : "";
}

}  // namespace catena
