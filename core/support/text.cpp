#include "core/support/text.hpp"

#include <fmt/format.h>
#include <unicode/utf8.h>

#include <catena/value.hpp>

namespace catena {

size_t utf8_prefix(std::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  uint8_t all_bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i) all_bits |= data[i];
  if (all_bits < 0x80) return bytes.size();
  for (size_t next = 0; next < bytes.size();) {
    const size_t start = next;
    UChar32 character = 0;
    U8_NEXT(data, next, bytes.size(), character);
    if (character < 0) return start;
  }
  return bytes.size();
}

bool is_utf8(std::string_view bytes) { return utf8_prefix(bytes) == bytes.size(); }

void require_utf8(std::string_view bytes) {
  const size_t valid = utf8_prefix(bytes);
  if (valid == bytes.size()) return;
  throw Error("invalid UTF-8 at byte {} (0x{:02X})", valid + 1, static_cast<uint8_t>(bytes[valid]));
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case_letter, lower_case_letter);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_case_letter);
  return result;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::string quote(std::string_view text) {
  constexpr size_t longest = 60;
  const std::string escaped = fmt::format("{:?}", text.substr(0, longest));
  return fmt::format("'{}{}'", escaped.substr(1, escaped.size() - 2), text.size() > longest ? "..." : "");
}

std::string plural(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equal_ignoring_case(text, "true")) return true;
  if (equal_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

}  // namespace catena
