#include "core/support/charset.hpp"

#include <cerrno>

#include <catena/value.hpp>

#include "core/support/text.hpp"

namespace catena {
namespace {

// Apama writes Latin-1 with a hyphen that iconv does not know.
std::string iconv_name(std::string_view name) {
  return std::string(equal_ignoring_case(name, "Latin-1") ? "ISO-8859-1" : name);
}

iconv_t open_iconv(std::string_view from, std::string_view to) {
  iconv_t handle = iconv_open(iconv_name(to).c_str(), iconv_name(from).c_str());
  if (reinterpret_cast<intptr_t>(handle) == -1) throw Error("cannot convert from {} to {}", quote(from), quote(to));
  return handle;
}

bool has_big_endian_mark(std::string_view bytes) { return without_prefix(bytes, {"\0\0", 2}).starts_with("\xFE\xFF"); }

}  // namespace

CharsetConverter::CharsetConverter(std::string_view from, std::string_view to)
    : from_(from), to_(to), handle_(open_iconv(from, to)) {}

std::string_view CharsetConverter::operator()(std::string_view input) {
  // Once glibc has seen such a mark it swaps the bytes of all later input, through a reset and whatever its own mark.
  if (is_swapping_) iconv_close(std::exchange(handle_, open_iconv(from_, to_)));
  is_swapping_ = has_big_endian_mark(input);
  iconv(handle_, nullptr, nullptr, nullptr, nullptr);
  output_.clear();
  char* next = const_cast<char*>(input.data());
  size_t left = input.size();
  for (bool finished = false; !finished;) {
    size_t room = 4 * left + 16;
    char* out = output_.room(room);
    finished = left == 0;  // the last call, with no input, returns to the initial shift state
    if (iconv(handle_, finished ? nullptr : &next, &left, &out, &room) == static_cast<size_t>(-1) && errno != E2BIG) {
      throw Error("cannot convert byte {} from {} to {}", input.size() - left + 1, from_, to_);
    }
    output_.commit_to(out);
  }
  return output_.view();
}

}  // namespace catena
