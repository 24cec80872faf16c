// Paths into a message, such as `payload.order.id` or `metadata.http.method`. In reading, a number picks an item
// of a list, counted from 0.
#pragma once

#include <charconv>

#include <catena/batch.hpp>
#include <catena/options.hpp>

namespace catena {

class Path {
 public:
  /// `written` is a text from the options, and must outlive the path.
  explicit Path(std::string_view written) : written_(written) {
    constexpr std::string_view payload = "payload.", metadata = "metadata.";
    if (written.starts_with(payload)) {
      split(written.substr(payload.size()));
    } else if (written.starts_with(metadata)) {
      root_ = &Message::metadata;
      whole_key_ = written.substr(metadata.size());
      split(whole_key_);
    } else if (written != "payload") {
      throw OptionError(written, "the path '{}' must be 'payload', or start with 'payload.' or 'metadata.'", written);
    }
  }

  /// A path below the payload, written without that prefix.
  static Path relative(std::string_view written) {
    Path path("payload");
    path.written_ = written;
    path.split(written);
    return path;
  }

  std::string_view written() const { return written_; }
  bool in_metadata() const { return root_ == &Message::metadata; }
  bool is_whole_payload() const { return keys_.empty(); }

  const Value* find(const Message& message) const {
    const Value* value = &(message.*root_);
    for (const std::string_view key : keys(message)) {
      if (value = value->is(Kind::list) ? item(*value, key) : value->find(key); !value) break;
    }
    return value;
  }

  /// Creates missing parents, and replaces those that are not maps.
  void set(Message& message, Value value, Arena& arena) const {
    message.*root_ = with(message.*root_, keys(message), value, arena);
  }

  void remove(Message& message, Arena& arena) const { message.*root_ = without(message.*root_, keys(message), arena); }

 private:
  using Keys = std::span<const std::string_view>;

  void split(std::string_view rest) {
    for (size_t start = 0; start <= rest.size(); start += keys_.back().size() + 1) {
      keys_.push_back(rest.substr(start, rest.find('.', start) - start));
      if (keys_.back().empty()) throw OptionError(written_, "the path '{}' has an empty part", written_);
    }
  }

  // Metadata keys may hold dots: those under `sag.` always do.
  Keys keys(const Message& message) const {
    const bool flat = in_metadata() && (whole_key_.starts_with("sag.") || message.metadata.find(whole_key_));
    return flat ? Keys(&whole_key_, 1) : Keys(keys_);
  }

  static const Value* item(Value list, std::string_view index) {
    size_t position = 0;
    const auto [end, error] = std::from_chars(index.begin(), index.end(), position);
    return error == std::errc() && end == index.end() && position < list.items().size() ? &list.items()[position]
                                                                                        : nullptr;
  }

  static Value with(Value parent, Keys keys, Value value, Arena& arena) {
    if (keys.size() > 1) value = with(parent[keys[0]], keys.subspan(1), value, arena);
    return keys.empty() ? value : arena.with(parent, keys[0], value);
  }

  static Value without(Value parent, Keys keys, Arena& arena) {
    if (keys.size() <= 1) return keys.empty() ? Value() : arena.without(parent, keys[0]);
    const Value* child = parent.find(keys[0]);
    return child ? arena.with(parent, keys[0], without(*child, keys.subspan(1), arena)) : parent;
  }

  std::string_view written_;
  Value Message::*root_ = &Message::payload;
  std::string_view whole_key_;
  std::vector<std::string_view> keys_;
};

}  // namespace catena
