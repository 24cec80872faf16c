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

enum class Lines { plain, csv_rows };

/// The first newline that is not inside a quoted cell.
inline size_t find_end_of_row(std::string_view bytes) {
  bool is_quoted = false;
  char previous = ',';
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    if (c == '\n' && !is_quoted) return i;
    // A quote in the middle of a cell, as in 5" disk, opens nothing. One straight after a closing quote reopens.
    const bool toggles =
        c == '"' && (is_quoted || std::string_view(",;\t|\"\xBF").find(previous) != std::string_view::npos);
    is_quoted ^= toggles;
    if (c != ' ') previous = c == '"' && !toggles ? 'x' : c;
  }
  return std::string_view::npos;
}

/// The first line of `bytes`, or nothing if more bytes are needed. `is_last` says that none will come.
inline std::optional<Line> next_line(std::string_view bytes, bool is_last, Lines sort = Lines::plain) {
  const size_t newline = sort == Lines::plain ? bytes.find('\n') : find_end_of_row(bytes);
  const bool is_ended = newline != std::string_view::npos || is_last;
  std::string_view text = bytes.substr(0, newline);
  const size_t size = std::min(text.size() + 1, bytes.size());
  const bool is_too_long = text.size() > longest_line;
  if (bytes.empty() || !(is_ended || is_too_long)) return std::nullopt;
  if (text.ends_with('\r')) text.remove_suffix(1);
  return Line{without_prefix(text, byte_order_mark), size, is_too_long, is_ended};
}

}  // namespace catena
