#include "chains/admin/server.hpp"

#include <fmt/ranges.h>

#include <future>

#include "chains/admin/api.hpp"
#include "chains/admin/gate.hpp"
#include "chains/admin/page.hpp"
#include "core/support/http/listener.hpp"
#include "core/support/http/server.hpp"

namespace catena::admin {
namespace {

using namespace std::chrono_literals;
using http::Response;

constexpr size_t most_connections = 100, largest_body = size_t{1} << 20;

std::optional<Response> fixed_answer(std::string_view path) {
  const auto file = [](std::string_view content, std::string_view type) {
    return Response{200, std::string(content), {{"content-type", fmt::format("text/{}; charset=utf-8", type)}}};
  };
  if (path == "/") return file(page_html, "html");
  if (path == "/page.css") return file(page_css, "css");
  if (path == "/page.js") return file(page_js, "javascript");
  if (path == "/graph.js") return file(graph_js, "javascript");
  return path == "/health" ? std::optional(Response{200, "{}"}) : std::nullopt;
}

Response refuse_unrouted(std::string_view path) {
  std::vector<std::string_view> methods;
  for (const Route& route : routes()) {
    if (route.path == path) methods.push_back(route.method);
  }
  if (path == "/ready" || fixed_answer(path)) methods.emplace_back("GET");
  if (methods.empty()) return http::refusal(404, "there is no such path");
  Response refusal = http::refusal(405, fmt::format("use {}", fmt::join(methods, " or ")));
  refusal.headers.emplace_back("allow", fmt::format("{}", fmt::join(methods, ", ")));
  return refusal;
}

}  // namespace

class Server::Impl final : http::Handler {
 public:
  Impl(const chains::AdminSettings& settings, chains::Runtime& runtime, std::function<chains::Deployment()> load)
      : token_(settings.token),
        runtime_(runtime),
        load_(std::move(load)),
        server_(http::listen_on(settings.address, settings.port.value())) {
    http::TlsIdentity tls;
    if (!settings.key_file.empty()) tls = {settings.certificate_file, settings.key_file};
    for (const File& listener : server_.listeners())
      log::info("the admin server is at {}://{}/", tls ? "https" : "http", http::local_address(listener));
    server_.start(*this, {most_connections, 10s, 60s, tls});
  }
  ~Impl() override {
    let_go();
    server_.finish();
  }

  void serve(chains::Service& service) {
    std::unique_lock lock(mutex_);
    is_open_ = true;
    std::deque<Errand> errands = std::exchange(errands_, {});
    running_ += errands.size();
    lock.unlock();
    for (Errand& errand : errands) {
      if (!errand.route->may_wait) {
        run(errand, service);
        continue;
      }
      std::erase_if(waiting_, [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
      waiting_.push_back(
          std::async(std::launch::async, [this, own = std::move(errand), &service] { run(own, service); }));
    }
  }

  void let_go() {
    std::unique_lock lock(mutex_);
    is_open_ = false;
    for (const Errand& errand : std::exchange(errands_, {}))
      reply(errand.ticket, http::refusal(503, "Catena is stopping"));
    lock.unlock();
    waiting_.clear();
  }

 private:
  struct Errand {
    http::Ticket ticket;
    const Route* route;
    http::Target target;
    std::string body;
  };

  void run(const Errand& errand, chains::Service& service) {
    try {
      reply(errand.ticket, errand.route->answer({service, runtime_, load_, errand.target, errand.body}));
    } catch (const Mistakes& mistakes) {
      reply(errand.ticket, http::refusal(400, mistakes.what()));
    } catch (const std::exception& error) {
      reply(errand.ticket, http::refusal(503, error.what()));
    }
    --running_;
  }

  void reply(http::Ticket ticket, Response response) {
    response.headers.insert(
        response.headers.end(),
        {{"content-security-policy", "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"},
         {"x-content-type-options", "nosniff"},
         {"cache-control", "no-store"}});
    server_.reply(ticket, std::move(response));
  }

  Response readiness() {
    const std::lock_guard lock(mutex_);
    if (!is_open_) return http::refusal(503, "Catena is starting or stopping");
    return runtime_.sequencer->is_congested() ? http::refusal(503, "intake is held up") : Response{200, "{}"};
  }

  void on_request(http::Ticket ticket, const http::Request& request) override {
    const std::string &path = request.target.path, &asked = request.target.method;
    const std::string_view method = asked == "HEAD" ? "GET" : std::string_view(asked);
    std::optional<Response> answer = method == "GET" ? fixed_answer(path) : std::nullopt;
    if (method == "GET" && path == "/ready") answer = readiness();
    if (auto refusal = check_access(request, token_, answer.has_value())) answer = std::move(refusal);
    if (answer) return reply(ticket, std::move(*answer));
    const auto route =
        std::ranges::find_if(routes(), [&](const Route& each) { return each.path == path && each.method == method; });
    if (route == routes().end()) return reply(ticket, refuse_unrouted(path));
    const std::lock_guard lock(mutex_);
    if (!is_open_) return reply(ticket, http::refusal(503, "Catena is starting or stopping"));
    // Each keeps its connection, and /health must still get one.
    if (errands_.size() + running_ >= most_connections / 2)
      return reply(ticket, http::refusal(503, "too many requests are waiting"));
    errands_.push_back({ticket, &*route, request.target, std::string(request.body)});
    runtime_.supervisor.request(chains::Supervisor::look);
  }

  size_t body_limit(const http::Target& /*target*/) override { return largest_body; }
  bool on_pause() override { return false; }
  void on_response(const Response& /*response*/) override {}
  void on_trouble(std::string_view cause, bool /*is_fatal*/) override { log::warn("the admin server: {}", cause); }

  const std::string token_;
  chains::Runtime& runtime_;
  const std::function<chains::Deployment()> load_;
  std::mutex mutex_;
  bool is_open_ = false;
  std::atomic<size_t> running_ = 0;
  std::deque<Errand> errands_;
  std::vector<std::future<void>> waiting_;
  http::Server server_;
};

Server::Server(const chains::AdminSettings& settings, chains::Runtime& runtime,
               std::function<chains::Deployment()> load)
    : impl_(std::make_unique<Impl>(settings, runtime, std::move(load))) {}

Server::~Server() = default;
void Server::serve(chains::Service& service) { impl_->serve(service); }
void Server::let_go() { impl_->let_go(); }

}  // namespace catena::admin
