// `${name}` and `@{name}` in the files that users write.
#pragma once

#include <functional>
#include <string>

#include "core/support/diagnostic.hpp"

namespace catena {

/// Gives the value of a name, or throws Mistakes at the place given.
using Lookup = std::function<std::string(std::string_view name, const Span& at)>;

/// Replaces each `<sigil>{name}` in `text`. What is put in is not searched again.
inline std::string fill_placeholders(std::string_view text, char sigil, const Lookup& lookup, const Span& at) {
  const std::string opening{sigil, '{'};
  std::string result;
  for (size_t start = 0; (start = text.find(opening)) != std::string_view::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) throw Mistakes(at, fmt::format("'{}' has no closing '}}'", opening));
    result.append(text.substr(0, start)).append(lookup(text.substr(start + 2, end - start - 2), at));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

}  // namespace catena
