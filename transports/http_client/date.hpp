// The dates in Set-Cookie and Retry-After.
#pragma once

#include <algorithm>
#include <cctype>
#include <ctime>
#include <optional>
#include <vector>

#include "core/support/text.hpp"

namespace catena::client {

/// A time, a day, a month and a year, in any order and among any other words (RFC 6265, section 5.1.1). That covers
/// "Sun, 06 Nov 1994 08:49:37 GMT" and HTTP's older forms.
inline std::optional<std::time_t> parse_date(std::string_view written) {
  std::string text(written);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c != ':' && std::ispunct(c) != 0; }, ' ');
  std::tm date{};
  std::vector<const char*> missing = {"%T", "%d", "%b", "%Y"};
  for (const std::string_view each : split(text, ' ')) {
    const std::string word(each);
    const auto found = std::ranges::find_if(missing, [&](const char* format) {
      std::tm tried = date;
      const char* const rest = ::strptime(word.c_str(), format, &tried);
      return rest && (*rest < '0' || *rest > '9') && (date = tried, true);
    });
    if (found != missing.end()) missing.erase(found);
  }
  if (!missing.empty()) return {};
  if (const int year = date.tm_year + 1900; year < 100) date.tm_year += year < 70 ? 2000 : 1900;
  return ::timegm(&date);
}

}  // namespace catena::client
