// The cells of one CSV row (RFC 4180).
#pragma once

#include <vector>

#include <catena/value.hpp>

#include "core/support/buffer.hpp"

namespace catena::csv {

/// Blanks around a cell that has no quotes are dropped. Throws an Error for a quote that is misplaced or left open.
void split_row(std::string_view row, char delimiter, Arena& arena, std::vector<std::string_view>& cells);

/// Whichever of comma, semicolon, tab and bar the header uses. Throws an Error if it uses several.
char delimiter_of(std::string_view header);

void write_cell(std::string_view text, char delimiter, Buffer& out);

}  // namespace catena::csv
