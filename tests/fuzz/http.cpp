// A connection's bytes must give the same requests however they are cut up. They are also read as a form and as a
// response.
#include <sys/socket.h>

#include <catena/value.hpp>

#include "core/support/http/framing.hpp"
#include "core/support/http/protocol.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "transports/http_client/wire.hpp"
#include "transports/http_server/form.hpp"

namespace catena::fuzz {
namespace {

// Each request's line, headers and body, up to the first that is refused or unfinished.
std::vector<std::string> frame(std::string_view bytes, size_t piece) {
  static http::Protocol protocol;
  std::vector<std::string> parts;
  std::vector<http::Header> headers;
  http::Framer framer;
  Buffer in;
  try {
    for (size_t start = 0; start < bytes.size(); start += piece) {
      in.append(bytes.substr(start, piece));
      while (!in.empty() && (framer.has_head() || framer.read_head(in)) && framer.read_body(in, 1000)) {
        protocol.decode(parts.emplace_back(framer.request_line(in)));
        framer.list_headers(in, headers);
        for (const http::Header& header : headers) parts.emplace_back(header.name), parts.emplace_back(header.value);
        parts.emplace_back(framer.body(in));
        in.drop_front(std::exchange(framer, {}).size());
      }
    }
  } catch (const http::FramingError& error) {
    require(error.response.status >= 400);
  }
  return parts;
}

// The first line is its Content-Type.
void read_form(std::string_view bytes) {
  const std::string_view type = bytes.substr(0, bytes.find('\n'));
  const std::string_view body = bytes.substr(std::min(type.size() + 1, bytes.size()));
  if (!is_form(type, body)) return;
  try {
    for (const FormPart& part : decode_form(type, body)) require(part.content.size() <= body.size());
  } catch (const Error&) {  // a refusal
  }
}

void read_response(std::string_view bytes) {
  int ends[2];
  require(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  require(::write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes));
  ::close(ends[1]);
  client::Reply reply;
  char summary[100];
  if (client::Wire(ends[0], nullptr, reply).read(summary, sizeof summary) > 0)
    require(reply.response.status >= 100 && reply.response.body.size() < bytes.size());
  ::close(ends[0]);
}

}  // namespace

void try_input(std::string_view bytes) {
  const std::vector<std::string> whole = frame(bytes, bytes.size());
  require(frame(bytes, 1) == whole && frame(bytes, 7) == whole);
  bytes.starts_with("HTTP/") ? read_response(bytes) : read_form(bytes);
}

}  // namespace catena::fuzz
