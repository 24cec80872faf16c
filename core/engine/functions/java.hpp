// Java's view of numbers and strings, on which Siddhi's results depend. Its strings are counted in UTF-16 units.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <catena/value.hpp>

namespace catena::engine {

/// As String.valueOf, with JSON for lists and maps.
std::string_view java_text(Value value, Arena& arena);

/// As Integer.parseInt, Double.parseDouble and their like. Nothing if those would throw.
template <class T>
std::optional<T> java_number(std::string_view text);

/// As a cast from double.
template <class T>
T saturated(double real) {
  if (std::isnan(real)) return 0;
  if (real >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  return static_cast<T>(std::max(real, static_cast<double>(std::numeric_limits<T>::min())));
}

bool is_ascii(std::string_view text);
int32_t java_length(std::string_view text);
std::string_view java_trim(std::string_view text);
/// Where in its bytes the unit at `index` starts. Throws an Error if that is not in the text or at its end.
size_t byte_offset(std::string_view text, int64_t index);
/// As substring(begin, end). Half of a surrogate pair becomes '?', as it does when Java writes it.
std::string_view java_substring(std::string_view text, int64_t begin, int64_t end, Arena& arena);
/// As compareTo, or compareToIgnoreCase.
int32_t java_compare(std::string_view a, std::string_view b, bool ignores_case);

std::u16string_view to_utf16(std::string_view text, Arena& arena);
std::string_view to_utf8(std::u16string_view text, Arena& arena);

/// Builds a string in an arena. It has a limit, because a short input can ask for a huge result.
class TextBuilder {
 public:
  static constexpr size_t longest = size_t{64} << 20;

  explicit TextBuilder(Arena& arena) : arena_(arena) {}

  TextBuilder& operator<<(std::string_view text) {
    if (text.size() > room_.size() - size_) reserve(size_ + text.size());
    std::ranges::copy(text, room_.data() + std::exchange(size_, size_ + text.size()));
    return *this;
  }
  /// Throws an Error past the limit.
  void reserve(size_t size);
  std::string_view view() const { return {room_.data(), size_}; }

 private:
  Arena& arena_;
  std::span<char> room_;
  size_t size_ = 0;
};

}  // namespace catena::engine
