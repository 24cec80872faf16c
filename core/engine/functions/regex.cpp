// Functions that take a regular expression: the `regex` namespace, and part of `str`.
#include "core/engine/functions/adapter.hpp"
#include "core/engine/functions/collections.hpp"
#include "core/engine/functions/java.hpp"
#include "core/engine/functions/java_regex.hpp"

namespace catena::engine {

void declare_regex(query::Catalog& catalog) {
  using Text = std::string_view;
  const std::vector tests = {
      function("regex:find", "regex, text, from", "Whether some part of the text matches, at or after an index.",
               [](const Regex& regex, Text text, std::optional<int32_t> from) {
                 return regex.matches(text, Regex::anywhere, from ? byte_offset(text, *from) : 0);
               }),
      function("regex:lookingAt", "regex, text", "Whether the start of the text matches.",
               [](const Regex& regex, Text text) { return regex.matches(text, Regex::at_start); }),
      function("regex:matches", "regex, text", "Whether all of the text matches.",
               [](const Regex& regex, Text text) { return regex.matches(text, Regex::whole); }),
  };
  const std::vector others = {
      function("regex:group", "regex, text, group", "A group of the first match, or null if there is none.",
               [](Arena& arena, const Regex& regex, Text text, int32_t group) {
                 return group > regex.groups() ? std::nullopt : regex.group(text, group, std::nullopt, arena);
               }),
      function("str:regexp", "text, regex", "Whether all of the text matches.",
               [](Text text, const Regex& regex) { return regex.matches(text, Regex::whole); }),
      function("str:replaceAll", "text, regex, replacement",
               "The text with each match replaced. $1 is its first group.",
               [](Arena& arena, Text text, const Regex& regex, Text replacement) {
                 return regex.replace(text, replacement, SIZE_MAX, arena);
               }),
      function("str:replaceFirst", "text, regex, replacement",
               "The text with its first match replaced. $1 is its first group.",
               [](Arena& arena, Text text, const Regex& regex, Text replacement) {
                 return regex.replace(text, replacement, 1, arena);
               }),
      function("str:split", "text, regex, index", "One of the pieces between matches, counted from 0.",
               [](Arena& arena, Text text, const Regex& regex, int32_t index) {
                 const List pieces = regex.split(text, arena);
                 return pieces[checked_index(index, pieces.size())].text();
               }),
  };
  add_functions(catalog, tests);
  add_functions(catalog, others, NullArgument::fails);
  add_splitter(
      catalog,
      [](const query::Expr&) {
        return Schema{{"token", Type::string}};
      },
      function("str:tokenize", "text, regex, distinct", "An event for each piece between matches, which is its token.",
               [](Arena& arena, Text text, const Regex& regex, std::optional<bool> distinct) -> List {
                 const List tokens = regex.split(text, arena);
                 return distinct.value_or(false) ? without_repeats(tokens, arena) : tokens;
               }));
}

}  // namespace catena::engine
