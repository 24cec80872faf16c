#include "codecs/mapper/rules.hpp"

#include "core/support/diagnostic.hpp"
#include "core/support/option_tree.hpp"

namespace catena::mapper {

void Rules::add(Value actions, Value owner, bool is_relative) {
  const std::vector<std::string> names = {"copyFrom", "mapFrom", "forEach", "set", "defaultValue"};
  const auto entries = entries_of(actions, owner);
  for (const auto& [name, rules] : entries) {
    if (std::ranges::count(names, name.text()) > 0) continue;
    throw OptionError(name, "there is no action '{}'; {}", name.text(), suggest(name.text(), names));
  }
  for (size_t action = 0; action < names.size(); ++action) {
    const auto entry = std::ranges::find(entries, Value(names[action]), &Field::key);
    if (entry == entries.end()) continue;
    for (const Field& rule : rules_of(entry->value, entry->key))
      add_rule(static_cast<Action>(action), rule, is_relative);
  }
}

void Rules::add_rule(Action action, const Field& written, bool is_relative) {
  const auto path = [&](Value text) { return is_relative ? Path::relative(text.text()) : Path(text.text()); };
  Rule rule{action, path(written.key)};
  if (action == copy_from || action == map_from) {
    if (!written.value.is_string())
      throw OptionError(written.key, "'{}' needs the path of its source", written.key.text());
    rule.source = path(written.value);
  } else if (action == for_each) {
    rule.nested = std::make_unique<Rules>(allow_missing_);
    rule.nested->add(written.value, written.key, true);
  } else {
    rule.literal = written.value;
  }
  rule.first_for_target = rules_.size();
  for (Rule& earlier : rules_) {
    if (earlier.target.written() != rule.target.written()) continue;
    earlier.has_successor |= action != for_each;
    rule.first_for_target = earlier.first_for_target;
  }
  rules_.push_back(std::move(rule));
}

void Rules::apply(Message& message, Arena& arena) {
  for (Rule& rule : rules_) {
    rule.has_written = false;
    bool writes = rule.action == set;
    if (rule.action == default_value) {
      const Value* old = rule.target.find(message);
      writes = !old || old->is_null() || (rule.target.in_metadata() && *old == Value(""));
    }
    if (writes) rule.target.set(message, rule.literal, arena);
    if (rule.source) writes = transfer(rule, *rule.source, message, arena);
    if (rule.nested) writes = apply_to_each(rule, message, arena);
    rules_[rule.first_for_target].has_written |= writes;
  }
}

bool Rules::transfer(const Rule& rule, const Path& source, Message& message, Arena& arena) const {
  if (const Value* found = source.find(message)) {
    const Value value = *found;
    if (rule.action == map_from) source.remove(message, arena);
    rule.target.set(message, value, arena);
    return true;
  }
  if (allow_missing_) return false;
  if (!source.in_metadata() && !message.payload.is(Kind::map)) {
    throw Error("cannot read '{}': the payload is {}, not a map", source.written(), describe(message.payload.kind()));
  }
  if (rule.has_successor || rules_[rule.first_for_target].has_written) return false;
  throw Error("'{}' is missing, and nothing else sets '{}'", source.written(), rule.target.written());
}

bool Rules::apply_to_each(const Rule& rule, Message& message, Arena& arena) const {
  const Value* list = rule.target.find(message);
  if (!list && allow_missing_) return false;
  if (!list) throw Error("the list '{}' is missing", rule.target.written());
  if (!list->is(Kind::list)) throw Error("'{}' is {}, not a list", rule.target.written(), describe(list->kind()));
  const auto items = arena.copy(list->items());
  for (Value& item : items) {
    if (!item.is(Kind::map))
      throw Error("an element of '{}' is {}, not a map", rule.target.written(), describe(item.kind()));
    Message element{item};
    rule.nested->apply(element, arena);
    item = element.payload;
  }
  rule.target.set(message, Value::list(items), arena);
  return true;
}

}  // namespace catena::mapper
