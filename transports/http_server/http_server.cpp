// The manager: one port, and a chain for each definition.
#include <catena/manager.hpp>

#include "core/support/http/listener.hpp"
#include "core/support/text.hpp"
#include "transports/http_server/endpoint.hpp"

using namespace catena;

class HTTPServer final : http::Handler {
 public:
  using Transport = HttpEndpoint;

  static constexpr auto spec() {
    return catena::spec(
        "httpServer", "Serves HTTP/1.1 on one port, with a chain for each definition that ends in it.",
        option("port", &HTTPServer::port_, "The port. 0 takes a free one, and logs it.").required(),
        option("bindAddress", &HTTPServer::addresses_, "Each is host or host:port. 0.0.0.0 is every IPv4 address."),
        option("maxConnections", &HTTPServer::most_connections_, "More are answered with 503.").range(1),
        option("connectionTimeoutSecs", &HTTPServer::request_seconds_, "The time for one request to arrive.").range(1),
        option("keepAliveTimeSecs", &HTTPServer::idle_seconds_, "The time that an idle connection stays open.")
            .range(1),
        option("concurrentChains", &HTTPServer::unused_concurrency_,
               "Has no effect: one chain serves all connections."),
        option("tls", &HTTPServer::uses_tls_, "Must be false."),
        option("tlsKeyFile", &HTTPServer::unused_key_file_, "Has no effect without tls."),
        option("tlsCertificateFile", &HTTPServer::unused_certificate_file_, "Has no effect without tls."),
        option("staticFiles", &HTTPServer::static_files_, "Must be empty."));
  }

  void configure(Context context) {
    context_ = context;
    if (uses_tls_) throw Error("'tls' is not supported yet");
    if (!static_files_.is_null() && static_files_ != Value::map({})) throw Error("'staticFiles' is not supported yet");
    const std::string response_channel = fmt::format("{}.responses", context.owner());
    const Field substitution{"httpServer.responseChannel", response_channel};
    for (const Value& definition : definitions(context)) {
      auto& endpoint = create_chain<HttpEndpoint>(context, definition, Value::map({&substitution, 1}));
      endpoints_.push_back(&endpoint);
      for (const std::string_view prefix : endpoint.prefixes()) add_route(prefix, endpoint);
    }
    std::ranges::sort(routes_, std::greater(), [](const Route& route) { return route.prefix.size(); });
    requests_ = context.status("eventsTowardsHost");
    failures_ = context.status("failedRequests");
    context.status("numChains").set(static_cast<int64_t>(endpoints_.size()));
  }

  void start() {
    std::vector<File> listeners;
    for (const std::string_view address : addresses_) {
      const auto [host, port] = host_and_port(address);
      std::ranges::move(http::listen_on(host, port), std::back_inserter(listeners));
    }
    for (const File& listener : listeners) urls_.push_back("http://" + http::local_address(listener));
    const http::Limits limits{most_connections_, std::chrono::seconds(request_seconds_),
                              std::chrono::seconds(idle_seconds_)};
    server_ = std::make_unique<http::Server>(static_cast<http::Handler&>(*this), limits, std::move(listeners));
    for (HttpEndpoint* endpoint : endpoints_) endpoint->attach(*server_);
  }

  void host_ready() {
    server_->start();
    for (const std::string& url : urls_) context_.log(CATENA_INFO, "listening on {}", url);
  }
  void stop_input() { server_->stop_accepting(); }
  void shutdown() { server_->finish(); }

 private:
  struct Route {
    std::string_view prefix;
    HttpEndpoint* endpoint;
  };

  void add_route(std::string_view prefix, HttpEndpoint& endpoint) {
    if (std::ranges::count(routes_, prefix, &Route::prefix) > 0) {
      throw Error("two definitions take the paths that start with '{}'; give each its own matchPathPrefixes", prefix);
    }
    routes_.push_back({prefix, &endpoint});
  }

  std::pair<std::string, int> host_and_port(std::string_view address) const {
    const size_t colon = address.rfind(':');
    const bool has_port = colon != std::string_view::npos &&
                          (address.starts_with('[') ? address[colon - 1] == ']' : colon == address.find(':'));
    const auto port = has_port ? parse_number<uint16_t>(address.substr(colon + 1)) : port_;
    if (!port) throw OptionError(address, "'{}' does not end with a port", address);
    const std::string_view host = without_prefix(has_port ? address.substr(0, colon) : address, "[");
    return {host.empty() ? "127.0.0.1" : std::string(host.substr(0, host.find(']'))), *port};
  }

  HttpEndpoint* endpoint_for(const http::Target& target) const {
    const auto route =
        std::ranges::find_if(routes_, [&](const Route& each) { return target.path.starts_with(each.prefix); });
    return route == routes_.end() ? nullptr : route->endpoint;
  }

  size_t body_limit(const http::Target& target) override {
    const HttpEndpoint* endpoint = endpoint_for(target);
    if (!endpoint) throw http::FramingError{http::refusal(404, "no chain takes this path")};
    return endpoint->body_limit();
  }

  void on_request(http::Ticket ticket, const http::Request& request) override {
    requests_.add(1);
    endpoint_for(request.target)->take(ticket, request, ++last_request_id_);
  }

  void on_pause() override {
    for (HttpEndpoint* endpoint : endpoints_) endpoint->submit();
  }

  void on_response(const http::Response& response) override {
    if (response.status >= 300) failures_.add(1);
  }

  void on_trouble(std::string_view cause, bool is_fatal) override {
    is_fatal ? context_.abort(cause) : context_.log(CATENA_WARN, "{}", cause);
  }

  uint16_t port_ = 0;
  std::vector<std::string_view> addresses_ = {"127.0.0.1"};
  size_t most_connections_ = 10'000;
  int request_seconds_ = 60, idle_seconds_ = 60;
  bool unused_concurrency_ = false, uses_tls_ = false;
  std::string_view unused_key_file_, unused_certificate_file_;
  Value static_files_;

  Context context_;
  std::vector<HttpEndpoint*> endpoints_;
  std::vector<Route> routes_;  // longest first
  std::vector<std::string> urls_;
  StatusValue requests_, failures_;
  int64_t last_request_id_ = 0;
  std::unique_ptr<http::Server> server_;
};

CATENA_MANAGER(HTTPServer)
