// The rules for MQTT topics and filters (MQTT 5, section 4.7).
#pragma once

#include <unicode/utf8.h>

#include <catena/value.hpp>

#include "core/support/text.hpp"

namespace catena::broker {

inline bool is_shared(std::string_view filter) { return filter.starts_with("$share/"); }

/// "$share/group/", or empty.
inline std::string_view group_of(std::string_view filter) {
  return is_shared(filter) ? filter.substr(0, filter.find('/', std::string_view("$share/").size()) + 1) : "";
}

// A broker may drop the connection over a control character or a non-character (section 1.5.4).
inline bool is_sendable(std::string_view name) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(name.data());
  for (size_t next = 0; next < name.size();) {
    UChar32 c = 0;
    U8_NEXT(bytes, next, name.size(), c);
    if (c < ' ' || (c >= 0x7F && c <= 0x9F) || U_IS_UNICODE_NONCHAR(c)) return false;
  }
  return !name.empty() && name.size() <= 65535;
}

inline void check_topic(std::string_view topic) {
  if (!is_sendable(topic) || topic.find_first_of("+#") != std::string_view::npos)
    throw Error("{} cannot be published to", quote(topic));
}

inline void check_filter(std::string_view filter) {
  const std::vector<std::string_view> levels = split(filter, '/');
  const auto is_sound = [&](const std::string_view& level) {
    return level == "+" || (level == "#" && &level == &levels.back()) ||
           level.find_first_of("+#") == std::string_view::npos;
  };
  if (!is_sendable(filter) || !std::ranges::all_of(levels, is_sound)) {
    throw Error("{} is not a topic filter: + and # each stand for a whole level, and # comes last", quote(filter));
  }
  if (is_shared(filter) && (levels.size() < 3 || levels[1].empty() || levels[1] == "+" || group_of(filter) == filter))
    throw Error("{} is not like $share/group/filter, with no wildcard in the group", quote(filter));
}

inline bool matches(std::string_view filter, std::string_view topic) {
  constexpr size_t npos = std::string_view::npos;
  filter.remove_prefix(group_of(filter).size());
  if (topic.starts_with('$') && !filter.starts_with('$')) return false;
  while (filter != "#") {
    const size_t filter_end = filter.find('/'), topic_end = topic.find('/');
    const std::string_view level = filter.substr(0, filter_end);
    if (level != "+" && level != topic.substr(0, topic_end)) return false;
    if (filter_end == npos) return topic_end == npos;
    filter.remove_prefix(filter_end + 1);
    if (topic_end == npos) return filter == "#";
    topic.remove_prefix(topic_end + 1);
  }
  return true;
}

}  // namespace catena::broker
