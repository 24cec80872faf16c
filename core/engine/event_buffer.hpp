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
  /// Of the strings and objects that it is given.
  enum class Keeping { borrows, copies };
  explicit EventBuffer(Schema schema, Keeping keeping = Keeping::borrows);

  // Both throw an Error that names the attribute at fault, and then add nothing.
  void add(Time time, std::span<const Value> values);
  /// Takes the attributes from a map, and ignores its other keys.
  void add_map(Time time, Value map, Absence absence);

  void remove_last() { --size_; }
  size_t size() const { return size_; }
  /// Valid until the next change.
  Events events() const { return {size_, columns_, times_.data()}; }
  void clear() {
    size_ = 0;
    if (std::exchange(has_nulls_, false)) std::ranges::for_each(columns_, [](Column& each) { each.nulls = nullptr; });
    arena_.clear();
  }

 private:
  struct Storage {
    Buffer cells, nulls;
  };

  bool set_as_it_is(const Column& column, size_t row, const Value& value);
  [[gnu::noinline]] void convert_cell(size_t column, Value value);
  [[gnu::noinline]] void enlarge();
  size_t attribute_for(size_t position, std::string_view key);

  Schema schema_;
  bool copies_, has_nulls_ = false;
  TextMap<size_t> by_name_;
  std::vector<size_t> last_seen_;  // the attribute at each position of the previous map
  std::vector<Value> row_;
  std::vector<Storage> storage_;
  size_t size_ = 0;
  std::vector<Time> times_;      // as many as there is room for
  std::vector<Column> columns_;  // with no nulls until one has come
  OwnedArena arena_;
};

}  // namespace catena
