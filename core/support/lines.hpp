// Cuts bytes into lines, as files are really saved: with or without a byte order mark, CRLF or a last newline.
#pragma once

#include "core/support/text.hpp"

namespace catena {

inline constexpr size_t longest_line = size_t{16} << 20;

struct Line {
  std::string_view text;
  size_t size_in_file;
  bool is_too_long;
  bool is_ended;  // false for the start of a line that is too long to wait for
};

/// The first line of `bytes`, or nothing if more bytes are needed. `is_last` says that none will come.
inline std::optional<Line> next_line(std::string_view bytes, bool is_last) {
  const size_t newline = bytes.find('\n');
  const bool is_ended = newline != std::string_view::npos || is_last;
  std::string_view text = bytes.substr(0, newline);
  const size_t size = std::min(text.size() + 1, bytes.size());
  const bool is_too_long = text.size() > longest_line;
  if (bytes.empty() || !(is_ended || is_too_long)) return std::nullopt;
  if (text.ends_with('\r')) text.remove_suffix(1);
  return Line{without_prefix(text, byte_order_mark), size, is_too_long, is_ended};
}

}  // namespace catena
