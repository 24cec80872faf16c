// The one JSON reader and writer.
#pragma once

#include <memory>
#include <string>

#include <catena/value.hpp>

#include "core/support/buffer.hpp"

namespace catena {

inline constexpr size_t deepest_json = 200;

/// Reuse one: once warm it allocates only from the arena.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  /// Parses exactly one value from valid UTF-8, which is left as it is. Throws an Error with the place and cause.
  Value parse(std::string_view text, Arena& arena);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// Numbers take the shortest form that reads back exactly. JSON has no others, so infinities and NaN become the
/// strings "Infinity", "-Infinity" and "NaN". Bytes must be UTF-8, or this throws an Error.
void write_json(Value value, Buffer& out);
std::string to_json(Value value);

/// Text and bytes as they are, and anything else as JSON.
std::string_view to_text(Value value, Arena& arena);

}  // namespace catena
