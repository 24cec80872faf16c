#include "transports/http_server/request_message.hpp"

#include "core/support/compression.hpp"
#include "core/support/http/framing.hpp"
#include "core/support/http/metadata.hpp"
#include "core/support/http/protocol.hpp"

namespace catena {
namespace {

using http::MapBuilder;
using http::text_value;

constexpr size_t most_form_parts = 10'000;

[[noreturn]] void refuse(int status, std::string_view cause) { throw http::FramingError{http::refusal(status, cause)}; }

std::string_view body_of(const http::Request& request, size_t limit, Arena& arena) {
  const std::string encoding = lower_case(http::value_in(request.headers, "content-encoding"));
  if (encoding.empty() || encoding == "identity") return arena.copy(request.body);
  const auto format = content_coding(encoding);
  if (!format) refuse(415, "Content-Encoding must be gzip, deflate or identity");
  Buffer body;
  try {
    decompress(*format, request.body, limit, body);
  } catch (const TooLarge&) {
    refuse(413, fmt::format("the body unpacks to more than the limit of {} bytes (maxRequestBytes)", limit));
  } catch (const Error& error) {
    refuse(400, error.what());
  }
  return arena.copy(body.view());
}

// `curl -d` calls every body a form, JSON too.
bool is_form(std::string_view content_type, std::string_view body) {
  if (content_type.starts_with("multipart/form-data")) return true;
  const std::string_view first_name = body.substr(0, body.find('='));
  return content_type.starts_with("application/x-www-form-urlencoded") && first_name.size() < body.size() &&
         first_name.find_first_of("{\"(, \n") == std::string_view::npos && !body.starts_with('[');
}

Value form_of(std::string_view content_type, std::string_view body, MapBuilder& http, Arena& arena) {
  thread_local http::Protocol protocol;
  std::vector<http::FormPart> parts;
  try {
    parts = protocol.decode_form(content_type, body);
  } catch (const Error& error) {
    refuse(400, error.what());
  }
  if (parts.size() > most_form_parts) refuse(413, fmt::format("the form has more than {} fields", most_form_parts));
  if (const auto twin = std::ranges::adjacent_find(parts, {}, &http::FormPart::name); twin != parts.end())
    refuse(400, fmt::format("the form has more than one field {}", quote(twin->name)));
  MapBuilder fields(arena, parts.size()), files(arena, parts.size());
  for (const http::FormPart& part : parts) {
    const Value name = text_value(part.name, arena);
    const bool is_text = part.filename.empty() && part.content_type.empty();
    fields.add(name, is_text ? text_value(part.content, arena) : Value::bytes(arena.copy(part.content)));
    if (is_text) continue;
    MapBuilder file(arena, 3);
    http::add_content_type(part.content_type, file, arena);
    if (!part.filename.empty()) file.add("filename", text_value(part.filename, arena));
    files.add(name, file.build());
  }
  http.add("form", files.build());
  return fields.build();
}

Value cookies_in(Value headers, Arena& arena) {
  const std::string_view text = headers["cookie"].is_null() ? "" : headers["cookie"].text();
  MapBuilder cookies(arena, std::ranges::count(text, '='));
  http::for_each_parameter(text, [&](std::string_view name, std::string_view value) { cookies.add(name, value); });
  return cookies.build();
}

}  // namespace

Message to_message(const http::Request& request, const RequestFacts& facts, Arena& arena) {
  const Value headers = http::header_map(request.headers, arena);
  MapBuilder http(arena, 8);
  http.add("method", arena.copy(request.target.method));
  http.add("path", text_value(request.target.path, arena));
  http.add("source", arena.copy(request.peer));
  http.add("headers", headers);
  http.add("cookies", cookies_in(headers, arena));
  if (!facts.user.empty()) http.add("user", text_value(facts.user, arena));
  if (!request.target.query.empty()) {
    MapBuilder query(arena, request.target.query.size());
    for (const auto& [name, value] : request.target.query) query.add(text_value(name, arena), text_value(value, arena));
    http.add("queryString", query.build());
  }
  const std::string_view body = body_of(request, facts.body_limit, arena);
  const std::string_view type = headers["content-type"].is_null() ? "" : headers["content-type"].text();
  const Value payload =
      facts.decodes_forms && is_form(type, body) ? form_of(type, body, http, arena) : Value::bytes(body);
  MapBuilder metadata(arena, 4);
  metadata.add("requestId", facts.id);
  metadata.add("http", http.build());
  http::add_content_type(type, metadata, arena);
  return {payload, metadata.build()};
}

}  // namespace catena
