// Conversion between character sets, by iconv.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

#include "core/support/buffer.hpp"

namespace catena {

class CharsetConverter {
 public:
  /// Throws an Error if either name is unknown.
  CharsetConverter(std::string_view from, std::string_view to);
  CharsetConverter(const CharsetConverter&) = delete;
  ~CharsetConverter() { iconv_close(handle_); }

  /// The result is valid until the next call. Throws an Error that gives the position of a bad byte.
  std::string_view operator()(std::string_view input);

 private:
  std::string from_, to_;
  iconv_t handle_;
  bool is_swapping_ = false;
  Buffer output_;
};

}  // namespace catena
