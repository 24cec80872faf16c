// A channel such as 'mqtt:alerts/{{sensor}}', in which each event fills in its own attributes.
#pragma once

#include "core/support/text.hpp"

namespace catena::query {

inline bool is_template(std::string_view channel) { return channel.find("{{") != std::string_view::npos; }

/// Calls `take(text, is_attribute)` for each part in turn.
template <class Take>
void for_each_part(std::string_view channel, Take take) {
  for (size_t open = 0, close = 0; (close = channel.find("}}", open = channel.find("{{"))) != std::string_view::npos;
       channel.remove_prefix(close + 2)) {
    take(channel.substr(0, open), false);
    take(trim(channel.substr(open + 2, close - open - 2)), true);
  }
  take(channel, false);
}

}  // namespace catena::query
