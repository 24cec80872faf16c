// The `str` namespace, but for what regex.cpp has. Indexes and lengths count UTF-16 units, as in Java.
#include <unicode/ustring.h>

#include "core/engine/functions/adapter.hpp"
#include "core/engine/functions/java.hpp"
#include "core/engine/functions/java_regex.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using Text = std::string_view;

Text change_case(Text text, bool to_upper, Arena& arena) {
  if (is_ascii(text)) {
    const auto letters = arena.allocate<char>(text.size());
    std::ranges::transform(text, letters.begin(), [first = to_upper ? 'a' : 'A'](char c) {
      return c >= first && c < first + 26 ? static_cast<char>(c ^ ' ') : c;
    });
    return {letters.data(), letters.size()};
  }
  const std::u16string_view units = to_utf16(text, arena);
  const auto changed = arena.allocate<char16_t>(3 * units.size());  // the most that Unicode lets it grow
  UErrorCode status = U_ZERO_ERROR;
  const size_t size =
      (to_upper ? u_strToUpper : u_strToLower)(changed.data(), static_cast<int32_t>(changed.size()), units.data(),
                                               static_cast<int32_t>(units.size()), "", &status);
  return to_utf8({changed.data(), size}, arena);
}

Text reversed(Text text, Arena& arena) {
  const auto result = arena.allocate<char>(text.size());
  for (Text rest = text; !rest.empty();) {
    const Text character = rest.substr(0, byte_offset(rest, 1));
    rest.remove_prefix(character.size());
    std::ranges::copy(character, result.data() + rest.size());
  }
  return {result.data(), result.size()};
}

// Linear, where string_view::find may be quadratic.
std::optional<size_t> search(Text text, Text part) {
  if (part.empty()) return 0;
  const void* const found = text.empty() ? nullptr : ::memmem(text.data(), text.size(), part.data(), part.size());
  return found ? std::optional<size_t>(static_cast<const char*>(found) - text.data()) : std::nullopt;
}

// As in Siddhi, a hole whose value is null or missing is filled with its own name.
Text fill_template(Text rest, List values, Arena& arena) {
  TextBuilder result(arena);
  while (true) {
    const size_t open = rest.find("{{"), close = rest.find("}}", open);
    if (close == Text::npos) return (result << rest).view();
    const Text hole = rest.substr(open + 2, close - open - 2);
    const size_t number = parse_number<size_t>(trim(hole)).value_or(0);
    if (!values[0].is(Kind::map) && (number < 1 || number > values.size()))
      throw Error("{} in the template is not a number from 1 to {}", quote(hole), values.size());
    const Value value = values[0].is(Kind::map) ? values[0][trim(hole)] : values[number - 1];
    result << rest.substr(0, open) << (value.is_null() ? hole : java_text(value, arena));
    rest.remove_prefix(close + 2);
  }
}

Text unhex(Text digits, Arena& arena) {
  const auto units = arena.allocate<char16_t>(digits.size() / 2);
  for (size_t i = 0; i < digits.size(); i += 2) {
    const Text pair = digits.substr(i, 2);
    uint8_t code = 0;
    if (std::from_chars(pair.begin(), pair.end(), code, 16).ptr - pair.begin() != 2)
      throw Error("{} is not pairs of hexadecimal digits", quote(digits));
    units[i / 2] = code;
  }
  return to_utf8({units.data(), units.size()}, arena);
}

}  // namespace

void declare_strings(query::Catalog& catalog) {
  const std::vector functions = {
      function("str:charAt", "text, index", "The character at an index, counted from 0.",
               [](Arena& arena, Text text, int32_t index) {
                 if (index == java_length(text)) throw Error("index {0} is outside a string of length {0}", index);
                 return java_substring(text, index, int64_t{index} + 1, arena);
               }),
      function("str:charFrequency", "text, character", "How many times a character occurs.",
               [](Text text, Text character) {
                 if (java_length(character) != 1) throw Error("{} is not one character", quote(character));
                 int64_t count = 0;
                 for (size_t at = 0; (at = text.find(character, at)) != Text::npos; ++at) ++count;
                 return count;
               }),
      function("str:concat", "value", "The values joined into one string, leaving out nulls.",
               [](Arena& arena, Rest values) {
                 TextBuilder result(arena);
                 for (const Value& value : values) result << (value.is_null() ? "" : java_text(value, arena));
                 return result.view();
               }),
      function("str:contains", "text, part", "Whether the part occurs in the text. False if the text is null.",
               [](Nullable<Text> text, Text part) { return text && search(*text, part); }),
      function("str:equalsIgnoreCase", "text, other", "Whether two strings differ only in letter case.",
               [](Text text, Nullable<Text> other) { return other && java_compare(text, *other, true) == 0; }),
      function("str:fillTemplate", "template, value",
               "The template with {{1}}, {{2}}... filled from the values, or {{key}} from one map.",
               [](Arena& arena, Text pattern, Rest values) { return fill_template(pattern, values, arena); }),
      function("str:hex", "text", "The code of each character, in hexadecimal.",
               [](Arena& arena, Text text) {
                 TextBuilder result(arena);
                 char digits[4];
                 for (const int unit : to_utf16(text, arena))
                   result << Text(digits, std::to_chars(digits, digits + 4, unit, 16).ptr);
                 return result.view();
               }),
      function("str:length", "text", "The number of characters.", [](Text text) { return java_length(text); }),
      function("str:locate", "part, text, from",
               "The index of the part's first occurrence at or after an index, or -1.",
               [](Text part, Text text, std::optional<int32_t> from) {
                 const size_t start = byte_offset(text, from.value_or(0));
                 const std::optional<size_t> found = search(text.substr(start), part);
                 return found ? java_length(text.substr(0, start + *found)) : -1;
               }),
      function("str:lower", "text", "The text in lower case.",
               [](Arena& arena, Text text) { return change_case(text, false, arena); }),
      function("str:repeat", "text, times", "The text, repeated.",
               [](Arena& arena, Text text, int32_t times) {
                 const size_t size = text.size() * std::max(times, 0);
                 TextBuilder result(arena);
                 result.reserve(size);
                 while (result.view().size() < size) result << text;
                 return result.view();
               }),
      function("str:reverse", "text", "The characters in reverse order.",
               [](Arena& arena, Text text) { return reversed(text, arena); }),
      function("str:strcmp", "text, other",
               "Less than 0, 0, or more, as the text sorts before the other, with it, or after.",
               [](Text text, Text other) { return java_compare(text, other, false); }),
      function("str:substr", "text, begin, length", "The part from an index on, or of a given length.",
               [](Arena& arena, Text text, int32_t begin, std::optional<int32_t> length) {
                 return java_substring(text, begin, length ? int64_t{begin} + *length : java_length(text), arena);
               }),
      function("str:substr", "text, regex, group", "The first match or a group of it. Empty if there is no match.",
               [](Arena& arena, Text text, const Regex& regex, std::optional<int32_t> group) {
                 return regex.group(text, group.value_or(0), "", arena);
               }),
      function("str:trim", "text", "The text without spaces and control characters at its ends.",
               [](Text text) { return java_trim(text); }),
      function("str:unhex", "digits", "A character for each pair of hexadecimal digits.",
               [](Arena& arena, Text digits) { return unhex(digits, arena); }),
      function("str:upper", "text", "The text in upper case.",
               [](Arena& arena, Text text) { return change_case(text, true, arena); }),
  };
  add_functions(catalog, functions, NullArgument::fails);
}

}  // namespace catena::engine
