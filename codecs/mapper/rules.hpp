// The Mapper's rules for one type and direction, in the order in which they run.
#pragma once

#include <catena/path.hpp>

namespace catena::mapper {

class Rules {
 public:
  explicit Rules(bool allow_missing) : allow_missing_(allow_missing) {}

  /// Adds the map of actions that is the value of `owner`. With `is_relative`, paths start at a list's element.
  void add(Value actions, Value owner, bool is_relative = false);
  /// Throws an Error if a source is missing and nothing else fills its target.
  void apply(Message& message, Arena& arena);

 private:
  enum Action { copy_from, map_from, for_each, set, default_value };
  struct Rule {
    Action action;
    Path target;
    std::optional<Path> source = {};
    Value literal = {};
    std::unique_ptr<Rules> nested = {};
    size_t first_for_target = 0;  // the first rule with the same target
    bool has_successor = false;   // a later rule has the same target
    bool has_written = false;     // kept in the first rule for each target, for the present message
  };

  void add_rule(Action action, const Field& written, bool is_relative);
  bool transfer(const Rule& rule, const Path& source, Message& message, Arena& arena) const;
  bool apply_to_each(const Rule& rule, Message& message, Arena& arena) const;

  bool allow_missing_;
  std::vector<Rule> rules_;
};

}  // namespace catena::mapper
