#include "core/support/http/metadata.hpp"

#include "core/support/charset.hpp"
#include "core/support/http/framing.hpp"
#include "core/support/json.hpp"

namespace catena::http {
namespace {

Value lower_case_value(std::string_view text, Arena& arena) {
  const auto lowered = arena.allocate<char>(text.size());
  std::ranges::transform(text, lowered.begin(), lower_case_letter);
  return std::string_view(lowered.data(), lowered.size());
}

void check_pair(std::string_view what, std::string_view name, std::string_view value) {
  if (name.empty() || !std::ranges::all_of(name, is_token_character) || std::ranges::any_of(value, is_control))
    throw Error("the {} {} holds a character that is not allowed", what, quote(name));
}

// The headers and cookies of a message that a bridge received were meant for Catena, not for the next party.
Pairs own_texts_in(const Message& message, std::string_view key, Arena& arena) {
  return message.metadata["http"].find("source") ? Pairs() : texts_in(message, key, arena);
}

}  // namespace

Value text_value(std::string_view bytes, Arena& arena) {
  return is_utf8(bytes) ? arena.copy(bytes) : arena.copy(CharsetConverter("Latin-1", "UTF-8")(bytes));
}

Value header_map(std::span<const Header> headers, Arena& arena) {
  MapBuilder map(arena, headers.size());
  for (const auto& [name, value] : headers) {
    if (std::ranges::count(headers, name, &Header::name) == 1) map.add(arena.copy(name), text_value(value, arena));
  }
  return map.build();
}

void add_content_type(std::string_view header, MapBuilder& metadata, Arena& arena) {
  if (header.empty()) return;
  metadata.add("contentType", lower_case_value(trim(header.substr(0, header.find(';'))), arena));
  std::string_view charset;
  for_each_parameter(header, [&](std::string_view name, std::string_view value) {
    if (equal_ignoring_case(name, "charset")) charset = without_prefix(value.substr(0, value.find('"', 1)), "\"");
  });
  if (!charset.empty()) metadata.add("charset", lower_case_value(charset, arena));
}

Pairs texts_in(const Message& message, std::string_view key, Arena& arena) {
  const Value map = message.metadata["http"][key];
  if (map.is_null()) return {};
  if (!map.is(Kind::map)) throw Error("metadata.http.{} is {}, not a map", key, describe(map.kind()));
  Pairs texts;
  for (const auto& [name, value] : map.fields()) {
    if (!value.is_null()) texts.emplace_back(to_text(name, arena), to_text(value, arena));
  }
  return texts;
}

Pairs headers_of(const Message& message, Arena& arena) {
  static constexpr std::string_view framing[] = {"host", "content-length", "connection", "transfer-encoding", "expect"};
  Pairs headers = own_texts_in(message, "headers", arena);
  for (auto& [name, value] : headers) name = lower_case(name);
  std::erase_if(headers, [](const auto& header) { return std::ranges::count(framing, header.first) > 0; });
  const Value type = message.metadata["contentType"], charset = message.metadata["charset"];
  if (type.is_string() && value_in(headers, "content-type").empty()) {
    const bool names_charset = type.text().starts_with("text/") && charset.is_string();
    headers.emplace_back("content-type", names_charset ? fmt::format("{}; charset={}", type.text(), charset.text())
                                                       : std::string(type.text()));
  }
  for (const auto& [name, value] : headers) check_pair("header", name, value);
  return headers;
}

std::vector<std::string> cookies_of(const Message& message, Arena& arena) {
  std::vector<std::string> cookies;
  for (const auto& [name, value] : own_texts_in(message, "cookies", arena)) {
    check_pair("cookie", name, value);
    if (value.find(';') != std::string::npos) throw Error("the cookie {} holds a semicolon", quote(name));
    cookies.push_back(fmt::format("{}={}", name, value));
  }
  return cookies;
}

}  // namespace catena::http
