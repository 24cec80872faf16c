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

std::string joined_values(std::span<const Header> headers, std::string_view name) {
  std::string joined;
  for (const Header& each : headers) {
    if (each.name != name || each.value.empty()) continue;
    if (!joined.empty()) joined += name == "cookie" ? "; " : ", ";
    joined += each.value;
  }
  return joined;
}

// A comma is where a header that was given twice has been joined.
size_t end_of_item(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c == ';' || c == ','; }) - text.begin();
}

// Senders escape quotes in different ways, so the closing one is that which ends the parameter.
std::string_view take_value(std::string_view& rest) {
  for (size_t close = 0; rest.starts_with('"') && (close = rest.find('"', close + 1)) != std::string_view::npos;) {
    const size_t next = rest.find_first_not_of(" \t", close + 1);
    if (next == std::string_view::npos || rest[next] == ';' || rest[next] == ',')
      return std::exchange(rest, rest.substr(close + 1)).substr(1, close - 1);
  }
  if (rest.starts_with('"')) return std::exchange(rest, {}).substr(1);
  return trim(rest.substr(0, end_of_item(rest)));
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
  for (const Header& header : headers) {
    const auto& [name, value] = header;
    if (std::ranges::count(headers, name, &Header::name) == 1) {
      map.add(arena.copy(name), text_value(value, arena));
    } else if (&*std::ranges::find(headers, name, &Header::name) == &header) {
      map.add(arena.copy(name), text_value(joined_values(headers, name), arena));
    }
  }
  return map.build();
}

std::string_view parameter_in(std::string_view header, std::string_view name) {
  while (const size_t start = header.find(';') + 1) {
    header.remove_prefix(start);
    const std::string_view key = header.substr(0, header.find_first_of("=;"));
    header = trim(without_prefix(header.substr(key.size()), "="));
    const std::string_view value = take_value(header);
    if (equal_ignoring_case(trim(key), name)) return value;
  }
  return {};
}

void add_content_type(Value header, MapBuilder& metadata, Arena& arena) {
  const std::string_view text = header.is_null() ? "" : header.text();
  if (text.empty()) return;
  metadata.add("contentType", lower_case_value(trim(text.substr(0, end_of_item(text))), arena));
  if (const std::string_view charset = parameter_in(text, "charset"); !charset.empty())
    metadata.add("charset", lower_case_value(charset, arena));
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
