#include "core/support/http/protocol.hpp"

#include <fmt/chrono.h>
#include <httplib.h>

#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::http {
namespace {

class MemoryStream final : public httplib::Stream {
 public:
  MemoryStream(std::string_view in, Buffer& out) : in_(in), out_(out) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* into, size_t size) override {
    size = in_.copy(into, size);
    in_.remove_prefix(size);
    return static_cast<ssize_t>(size);
  }
  ssize_t write(const char* bytes, size_t size) override {
    out_.append({bytes, size});
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return 0; }

 private:
  std::string_view in_;
  Buffer& out_;
};

// A proxy may name the scheme and the host too (RFC 9112, section 3.2.2).
std::string_view without_origin(std::string_view path) {
  if (!path.starts_with("http://") && !path.starts_with("https://")) return path;
  const size_t start = path.find('/', path.find("//") + 2);
  return start == std::string_view::npos ? "/" : path.substr(start);
}

}  // namespace

// The library's own would lose whatever comes before a second '=' in a value.
Pairs decode_pairs(std::string_view text) {
  std::multimap<std::string, std::string> pairs;
  std::set<std::string_view> seen;
  for (const std::string_view pair : split(text, '&')) {
    const std::string_view name = pair.substr(0, pair.find('=')), value = without_prefix(pair.substr(name.size()), "=");
    const auto decoded = [](std::string_view part) {
      return httplib::detail::decode_url(std::string(trim(part)), true);
    };
    if (!trim(name).empty() && seen.insert(pair).second) pairs.emplace(decoded(name), decoded(value));
  }
  return {pairs.begin(), pairs.end()};
}

class Protocol::Library final : httplib::Server {
 public:
  using Visit = std::function<void(const httplib::Request&, httplib::Response&)>;

  Library() {
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      visit_(request, response);
      return HandlerResponse::Handled;
    });
    set_post_routing_handler([](const httplib::Request&, httplib::Response& response) {
      // It would state its own limits and abilities, which do not apply.
      response.headers.erase("Keep-Alive");
      response.headers.erase("Accept-Ranges");
      if (response.status == 204 || response.status == 304) response.headers.erase("Content-Length");
    });
  }

  void exchange(std::string_view request_line, bool closes, Buffer& out, Visit visit) {
    const std::string request = fmt::format("{}\r\n\r\n", request_line);
    MemoryStream stream(request, out);
    visit_ = std::move(visit);
    bool closed = false;
    process_request(stream, closes, closed, nullptr);
  }

 private:
  Visit visit_;
};

Response refusal(int status, std::string_view cause) {
  const Field error{"error", cause};
  Response response{status, to_json(Value::map({&error, 1})) + "\n"};
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

Protocol::Protocol() : library_(std::make_unique<Library>()) {}
Protocol::~Protocol() = default;

const Target* Protocol::decode(std::string_view request_line) {
  if (request_line != last_line_) {
    last_line_ = request_line;
    last_target_ = {};
    Buffer unused;
    const size_t end = std::min(request_line.rfind(' '), request_line.size()),
                 start = std::min(request_line.find('?'), end);
    std::string_view query = without_prefix(request_line.substr(start, end - start), "?");
    query = query.substr(0, query.find('#'));
    if (query.find(' ') != std::string_view::npos) return nullptr;
    library_->exchange(
        std::string(request_line).erase(start, end - start), false, unused,
        [&](const httplib::Request& request, httplib::Response&) {
          last_target_ = {request.method, std::string(without_origin(request.path)), decode_pairs(query)};
        });
  }
  return last_target_.method.empty() ? nullptr : &last_target_;
}

// All dates are of one length, so the plain 202 is amended in place and nothing is allocated.
void Protocol::set_date(std::time_t now) {
  const size_t place = accepted_.view().find(date_);
  dated_at_ = now;
  date_.clear();
  fmt::format_to(std::back_inserter(date_), "{:%a, %d %b %Y %T} GMT", fmt::gmtime(now));
  if (!accepted_.empty()) std::ranges::copy(date_, accepted_.data() + place);
}

void Protocol::write(const Response& response, Manner manner, Buffer& out) {
  if (const std::time_t now = std::time(nullptr); now != dated_at_) set_date(now);
  const bool is_plain = response.status == 202 && response.body.empty() && response.headers.empty() && !manner.closes &&
                        !manner.is_old_version;
  if (!is_plain || accepted_.empty()) {
    library_->exchange(manner.omits_body ? "HEAD / HTTP/1.1" : "GET / HTTP/1.1", manner.closes,
                       is_plain ? accepted_ : out, [&](const httplib::Request&, httplib::Response& written) {
                         written.status = response.status;
                         written.body = response.body;
                         for (const auto& [name, value] : response.headers) written.set_header(name, value);
                         if (!written.has_header("Date")) written.set_header("Date", date_);
                         if (!written.body.empty() && !written.has_header("Content-Type"))
                           written.set_header("Content-Type", "application/json");
                         if (manner.is_old_version && !manner.closes) written.set_header("Connection", "keep-alive");
                       });
  }
  if (is_plain) out.append(accepted_.view());
}

}  // namespace catena::http
