// Turns loosely typed values into one stream's typed columns, an event at a time.
#pragma once

#include "core/engine/events.hpp"
#include "core/support/arena.hpp"
#include "core/support/buffer.hpp"
#include "core/support/text.hpp"

namespace catena {

class EventBuffer {
 public:
  enum class Absence { refused, null_allowed, allowed };

  explicit EventBuffer(Schema schema);

  // Both throw an Error that names the attribute at fault, and then add nothing. Strings and objects are borrowed.
  void add(Time time, std::span<const Value> values);
  /// Takes the attributes from a map, and ignores its other keys.
  void add_map(Time time, Value map, Absence absence);

  void remove_last() { times_.pop_back(); }
  /// Makes the last event independent of the values that it was given.
  void own_last();

  size_t size() const { return times_.size(); }
  /// Valid until the next change.
  Events events();
  void clear();

 private:
  struct Storage {
    Buffer cells, nulls;
    bool has_nulls = false;
  };

  size_t attribute_for(size_t position, std::string_view key);

  Schema schema_;
  TextMap<size_t> by_name_;
  std::vector<size_t> last_seen_;  // the attribute at each position of the previous map
  std::vector<Value> row_;
  std::vector<Storage> storage_;
  std::vector<Time> times_;
  std::vector<Column> columns_;
  OwnedArena arena_;
};

}  // namespace catena
