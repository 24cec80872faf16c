#include "core/engine/functions/java.hpp"

#include <unicode/uchar.h>
#include <unicode/uiter.h>
#include <unicode/ustring.h>

#include <cctype>

#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

// How many UTF-16 units the character that starts with this byte has. None starts with a continuation byte.
int units_of(char byte) { return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF0) == 0xF0 ? 2 : 1; }

int32_t size_of(auto text) { return static_cast<int32_t>(text.size()); }

template <class T>
std::optional<T> unsigned_real(std::string_view text) {
  if (text == "NaN" || text == "Infinity") return text == "NaN" ? NAN : INFINITY;
  const bool is_hex = equal_ignoring_case(text.substr(0, 2), "0x") && text.find_first_of("pP") != text.npos;
  if (!text.empty() && std::string_view("dDfF").find(text.back()) != text.npos) text.remove_suffix(1);
  if (is_hex) text.remove_prefix(2);
  if (text.empty() || (text[0] != '.' && std::isxdigit(static_cast<unsigned char>(text[0])) == 0)) return std::nullopt;
  const auto read = [&](auto real) -> std::optional<T> {
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), real, is_hex ? std::chars_format::hex : std::chars_format::general);
    return error == std::errc() && end == text.end() ? std::optional(static_cast<T>(real)) : std::nullopt;
  };
  // from_chars refuses what is out of range, where Java gives zero or an infinity. So does narrowing.
  const std::optional<T> real = read(T());
  return real ? real : read(0.0L);
}

}  // namespace

template <class T>
std::optional<T> java_number(std::string_view text) {
  if constexpr (std::integral<T>) {
    return parse_number<T>(text);
  } else {
    text = java_trim(text);
    const bool is_negative = text.starts_with('-');
    const std::optional<T> real = unsigned_real<T>(without_prefix(text, is_negative ? "-" : "+"));
    return real && is_negative ? -*real : real;
  }
}

template std::optional<int32_t> java_number(std::string_view text);
template std::optional<int64_t> java_number(std::string_view text);
template std::optional<float> java_number(std::string_view text);
template std::optional<double> java_number(std::string_view text);

// A real is plain from 0.001 up to ten million, and like 1.0E7 beyond.
std::string_view java_text(Value value, Arena& arena) {
  if (!value.is(Kind::real)) return to_text(value, arena);
  const double real = value.real(), magnitude = std::abs(real);
  if (!std::isfinite(real)) return std::isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
  if (magnitude == 0 || (magnitude >= 1e-3 && magnitude < 1e7)) return to_text(value, arena);
  char digits[32];
  constexpr auto scientific = std::chars_format::scientific;
  const char* end = value.is_single_precision()
                        ? std::to_chars(digits, std::end(digits), static_cast<float>(real), scientific).ptr
                        : std::to_chars(digits, std::end(digits), real, scientific).ptr;
  const auto parts = split({digits, end}, 'e');
  return arena.copy(fmt::format("{}{}E{}", parts[0], parts[0].find('.') == std::string_view::npos ? ".0" : "",
                                parse_number<int>(parts[1]).value_or(0)));
}

bool is_ascii(std::string_view text) {
  uint8_t all_bits = 0;
  for (const char byte : text) all_bits |= byte;
  return all_bits < 0x80;
}

int32_t java_length(std::string_view text) {
  int32_t length = 0;
  for (const char byte : text) length += units_of(byte);
  return length;
}

std::string_view java_trim(std::string_view text) {
  while (!text.empty() && static_cast<uint8_t>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<uint8_t>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

size_t byte_offset(std::string_view text, int64_t index) {
  size_t offset = 0;
  int64_t left = index;
  while (offset < text.size() && (left > 0 || units_of(text[offset]) == 0)) left -= units_of(text[offset++]);
  if (index < 0 || left > 0) throw Error("index {} is outside a string of length {}", index, java_length(text));
  return offset;
}

std::string_view java_substring(std::string_view text, int64_t begin, int64_t end, Arena& arena) {
  const size_t first = byte_offset(text, begin), last = byte_offset(text, end);
  if (end < begin) throw Error("the length {} is negative", end - begin);
  if (is_ascii(text.substr(0, last))) return text.substr(first, last - first);
  return to_utf8(to_utf16(text.substr(0, last), arena).substr(begin, end - begin), arena);
}

int32_t java_compare(std::string_view a, std::string_view b, bool ignores_case) {
  UCharIterator left, right;
  uiter_setUTF8(&left, a.data(), size_of(a));
  uiter_setUTF8(&right, b.data(), size_of(b));
  while (true) {
    UChar32 x = uiter_next32(&left), y = uiter_next32(&right);
    if (x == U_SENTINEL || y == U_SENTINEL) return java_length(a) - java_length(b);
    if (x != y && ignores_case) x = u_tolower(u_toupper(x)), y = u_tolower(u_toupper(y));
    if (x == y) continue;
    const auto first_unit = [](UChar32 c) -> int32_t { return U_IS_BMP(c) ? c : U16_LEAD(c); };
    return first_unit(x) == first_unit(y) ? x - y : first_unit(x) - first_unit(y);
  }
}

std::u16string_view to_utf16(std::string_view text, Arena& arena) {
  const auto units = arena.allocate<char16_t>(text.size());
  int32_t size = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8WithSub(units.data(), size_of(units), &size, text.data(), size_of(text), '?', nullptr, &status);
  return {units.data(), static_cast<size_t>(size)};
}

std::string_view to_utf8(std::u16string_view text, Arena& arena) {
  const auto bytes = arena.allocate<char>(3 * text.size());
  int32_t size = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8WithSub(bytes.data(), size_of(bytes), &size, text.data(), size_of(text), '?', nullptr, &status);
  return {bytes.data(), static_cast<size_t>(size)};
}

void TextBuilder::reserve(size_t size) {
  if (size > longest) throw Error("the result would be longer than {} MiB", longest >> 20);
  const std::string_view so_far = view();
  room_ = arena_.allocate<char>(std::clamp(std::max(size, 2 * room_.size()), size_t{48}, longest));
  std::ranges::copy(so_far, room_.begin());
}

}  // namespace catena::engine
