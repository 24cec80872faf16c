#include "transports/http_server/endpoint.hpp"

#include <fmt/format.h>

#include "core/support/arena.hpp"
#include "core/support/charset.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena {
namespace {

constexpr size_t fullest_batch_bytes = size_t{128} << 10;
constexpr size_t most_elements_named = 1000;

// HTTP's own character set is Latin-1, but most senders write UTF-8.
Value text_value(std::string_view bytes, Arena& arena) {
  return is_utf8(bytes) ? arena.copy(bytes) : arena.copy(CharsetConverter("Latin-1", "UTF-8")(bytes));
}

// A map of at most `capacity` fields, built in place.
class MapBuilder {
 public:
  MapBuilder(Arena& arena, size_t capacity) : fields_(arena.allocate<Field>(capacity)) {}
  void add(Value key, Value value) { fields_[size_++] = {key, value}; }
  Value build() const { return Value::map(fields_.first(size_)); }

 private:
  std::span<Field> fields_;
  size_t size_ = 0;
};

// Calls `take(name, value)` for each part of "a=1; b=2".
template <class Take>
void for_each_parameter(std::string_view text, Take take) {
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(';', start), text.size());
    const std::string_view part = text.substr(start, end - start);
    const size_t equals = part.find('=');
    if (equals != std::string_view::npos) take(trim(part.substr(0, equals)), trim(part.substr(equals + 1)));
  }
}

Value lower_case_value(std::string_view text, Arena& arena) {
  const auto lowered = arena.allocate<char>(text.size());
  std::ranges::transform(text, lowered.begin(), lower_case_letter);
  return std::string_view(lowered.data(), lowered.size());
}

Value http_metadata(const http::Request& request, Value headers, Arena& arena) {
  MapBuilder http(arena, 6);
  http.add("method", arena.copy(request.target.method));
  http.add("path", text_value(request.target.path, arena));
  http.add("source", arena.copy(request.peer));
  http.add("headers", headers);
  const Value cookie_header = headers["cookie"];
  const std::string_view cookie_text = cookie_header.is_null() ? "" : cookie_header.text();
  MapBuilder cookies(arena, std::ranges::count(cookie_text, '='));
  for_each_parameter(cookie_text, [&](std::string_view name, std::string_view value) { cookies.add(name, value); });
  http.add("cookies", cookies.build());
  if (request.target.query.empty()) return http.build();
  MapBuilder query(arena, request.target.query.size());
  for (const auto& [name, value] : request.target.query) query.add(text_value(name, arena), text_value(value, arena));
  http.add("queryString", query.build());
  return http.build();
}

Value metadata_of(const http::Request& request, int64_t request_id, Arena& arena) {
  MapBuilder headers(arena, request.headers.size());
  for (const auto& [name, value] : request.headers) {
    const bool is_repeated = std::ranges::count(request.headers, name, &http::Header::name) > 1;
    if (!is_repeated) headers.add(arena.copy(name), text_value(value, arena));
  }
  MapBuilder metadata(arena, 4);
  metadata.add("requestId", request_id);
  metadata.add("http", http_metadata(request, headers.build(), arena));
  if (const Value* content_type = headers.build().find("content-type")) {
    const std::string_view text = content_type->text();
    metadata.add("contentType", lower_case_value(trim(text.substr(0, text.find(';'))), arena));
    std::string_view charset;
    for_each_parameter(text, [&](std::string_view name, std::string_view value) {
      if (equal_ignoring_case(name, "charset")) charset = without_prefix(value.substr(0, value.find('"', 1)), "\"");
    });
    if (!charset.empty()) metadata.add("charset", lower_case_value(charset, arena));
  }
  return metadata.build();
}

// Elements are counted from 0, as in JSON paths.
std::string explain(const Verdict& verdict) {
  OwnedArena arena;
  std::vector<Value> elements;
  size_t count = 0;
  for (const catena_rejection* each = verdict.rejections; each; each = each->next, ++count) {
    if (each->part > 0 && count < most_elements_named)
      elements.push_back(arena.map({{"index", each->part - 1}, {"error", each->cause}}));
  }
  const Field summary =
      verdict.outcome == CATENA_REFUSED ? Field{"error", verdict.rejections->cause} : Field{"deadLettered", count};
  return to_json(elements.empty() ? arena.map({summary}) : arena.map({summary, {"elements", Value::list(elements)}})) +
         "\n";
}

http::Response response_to(const Verdict& verdict) {
  switch (verdict.outcome) {
    case CATENA_ACCEPTED:
      return {202, verdict.rejections ? explain(verdict) : ""};
    case CATENA_REFUSED:
      return {400, explain(verdict)};
    case CATENA_RETRY:
      return http::refusal(503, "nothing can be taken in just now; the server's log says why");
    default:
      return http::refusal(500, "the request was taken in, but could not be made safe before the server stopped");
  }
}

}  // namespace

void HttpEndpoint::configure(Context context) {
  context_ = context;
  if (!answers_itself_) throw Error("answers written by the app are not supported yet; set 'automaticResponses: true'");
  if (!authentication_.is_null() && !authentication_.is(Kind::map))
    throw OptionError(authentication_, "'authentication' must be a map");
  const Value nested_type = authentication_["authenticationType"];
  for (const Value type : {Value(authentication_type_), authentication_.is_null() ? Value("none") : nested_type}) {
    if (!type.is_string() || !(type.text().empty() || equal_ignoring_case(type.text(), "none"))) {
      throw OptionError(type, "authentication is not supported yet; authenticationType must be none");
    }
  }
  static constexpr std::string_view known[] = {"GET", "PUT", "POST", "PATCH", "DELETE"};
  for (std::string_view& method : methods_) {
    const auto* found =
        std::ranges::find_if(known, [&](std::string_view each) { return equal_ignoring_case(each, method); });
    if (found == std::end(known)) throw OptionError(method, "'{}' is not one of {}", method, fmt::join(known, ", "));
    method = *found;
  }
}

void HttpEndpoint::take(http::Ticket ticket, const http::Request& request, int64_t request_id) {
  if (std::ranges::count(methods_, request.target.method) == 0) {
    const std::string allowed = fmt::format("{}", fmt::join(methods_, ", "));
    http::Response response = http::refusal(405, "the methods allowed are " + allowed);
    response.headers.emplace_back("Allow", allowed);
    return server_->reply(ticket, std::move(response));
  }
  const auto is_compressed = [](const http::Header& each) {
    return each.name == "content-encoding" && !equal_ignoring_case(each.value, "identity");
  };
  if (std::ranges::any_of(request.headers, is_compressed)) {
    return server_->reply(ticket,
                          http::refusal(415, "Content-Encoding is not supported yet; send the body uncompressed"));
  }
  if (!batch_) batch_ = context_.new_batch();
  Arena& arena = batch_.arena();
  batch_.add({Value::bytes(arena.copy(request.body)), metadata_of(request, request_id, arena)});
  tickets_.push_back(ticket);
  batch_bytes_ += request.body.size();
  if (batch_.size() >= context_.batch_limit() || batch_bytes_ >= fullest_batch_bytes) submit();
}

void HttpEndpoint::submit() {
  if (!batch_) return;
  context_.submit_tagged(std::move(batch_), tickets_.data());
  tickets_.clear();
  batch_bytes_ = 0;
}

void HttpEndpoint::settled(std::span<const Verdict> verdicts) {
  for (const Verdict& verdict : verdicts) server_->reply(verdict.tag, response_to(verdict));
}

}  // namespace catena
