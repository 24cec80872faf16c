// Where an outgoing message is going, as its metadata says.
#pragma once

#include <catena/batch.hpp>

namespace catena {

inline constexpr std::string_view destination_keys[] = {
    "sag.channel", "sag.hops", "http", "kafka", "mqtt", "concurrencyControlKey", "concurrencyControlFlush"};

/// Just that part of the metadata.
inline Value destination_of(const Message& message, Arena& arena) {
  Value destination = Value::map({});
  for (const std::string_view key : destination_keys) {
    if (const Value* value = message.metadata.find(key)) destination = arena.with(destination, key, *value);
  }
  return destination;
}

/// Whether two messages may travel as one.
inline bool have_same_destination(const Message& a, const Message& b) {
  if (a.metadata == b.metadata) return true;
  // These say where a message came from, and differ between messages that a bridge sends to one place.
  constexpr std::string_view provenance[] = {"source", "offset", "partition", "timestamp", "headers", "cookies"};
  return std::ranges::all_of(destination_keys, [&](std::string_view key) {
    const Value first = a.metadata[key], second = b.metadata[key];
    if (!first.is(Kind::map) || !second.is(Kind::map)) return first == second;
    const bool was_received = first.find("source") || first.find("offset");
    return first.fields().size() == second.fields().size() &&
           std::ranges::all_of(first.fields(), [&](const Field& field) {
             return (was_received && std::ranges::count(provenance, field.key.text()) > 0) ||
                    field.value == second[field.key.text()];
           });
  });
}

/// Calls `fold(run)` for each run of at most `longest` messages that have the same destination, and that
/// `also(first, next)` allows.
template <class Also, class Fold>
void for_each_run(std::span<const Message> messages, size_t longest, Also also, Fold fold) {
  for (size_t count = 0; !messages.empty(); messages = messages.subspan(count)) {
    const auto joins = [&](const Message& next) {
      return have_same_destination(messages[0], next) && also(messages[0], next);
    };
    for (count = 1; count < std::min(messages.size(), longest) && joins(messages[count]);) ++count;
    fold(messages.first(count));
  }
}

}  // namespace catena
