// The dates in Set-Cookie and Retry-After.
#pragma once

#include <algorithm>
#include <ctime>
#include <optional>
#include <string>

namespace catena::client {

/// "Sun, 06 Nov 1994 08:49:37 GMT", or one of the older forms (RFC 9110, section 5.6.7).
inline std::optional<std::time_t> parse_date(std::string_view written) {
  std::string text(written);
  std::ranges::replace(text, '-', ' ');
  for (const char* format : {"%a, %d %b %y %T", "%a, %d %b %Y %T", "%a %b %d %T %Y"}) {
    if (std::tm parts{}; ::strptime(text.c_str(), format, &parts)) return ::timegm(&parts);
  }
  return {};
}

}  // namespace catena::client
