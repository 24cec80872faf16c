#include "transports/http_client/line.hpp"

#include "core/support/compression.hpp"
#include "core/support/text.hpp"
#include "transports/http_client/wire.hpp"

namespace catena::client {
namespace {

// It cannot be interrupted, so it also bounds how long a stop may take.
constexpr int connect_seconds = 3;

std::string explain(httplib::Error error, long verification) {
  switch (error) {
    case httplib::Error::SSLServerVerification:
      return fmt::format("its certificate is not trusted: {}", verification == X509_V_OK
                                                                   ? "it is for another host name"
                                                                   : X509_verify_cert_error_string(verification));
    case httplib::Error::SSLLoadingCerts:
      return "tlsCertificateAuthorityFile holds no PEM certificate";
    case httplib::Error::SSLConnection:
      return "the TLS handshake failed";
    case httplib::Error::Read:
    case httplib::Error::Write:
      return "the connection broke, or no answer came in time (timeoutSecs)";
    default:
      return "no connection could be made";
  }
}

// The library would settle for the common name, even where the alternative names are all for other hosts.
int verify_chain_and_name(X509_STORE_CTX* chain, void* host) {
  X509_VERIFY_PARAM* demands = X509_STORE_CTX_get0_param(chain);
  const char* name = static_cast<const char*>(host);
  if (X509_get_ext_by_NID(X509_STORE_CTX_get0_cert(chain), NID_subject_alt_name, -1) >= 0) {
    X509_VERIFY_PARAM_set_hostflags(demands, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (X509_VERIFY_PARAM_set1_ip_asc(demands, name) != 1) X509_VERIFY_PARAM_set1_host(demands, name, 0);
  }
  return X509_verify_cert(chain);
}

using Exchange = std::function<bool(httplib::Stream&)>;

class PlainClient : public httplib::ClientImpl {
 public:
  PlainClient(const Address& address, Reply& reply) : ClientImpl(address.host, address.port), reply_(reply) {}

 private:
  bool process_socket(const Socket& socket, Exchange exchange) override {
    Wire wire(socket.sock, nullptr, reply_);
    return exchange(wire);
  }

  Reply& reply_;
};

class TlsClient : public httplib::SSLClient {
 public:
  TlsClient(const Address& address, Reply& reply) : SSLClient(address.host, address.port), reply_(reply) {
    SSL_CTX_set_cert_verify_callback(ssl_context(), verify_chain_and_name, const_cast<char*>(host_.c_str()));
  }

 private:
  bool process_socket(const Socket& socket, Exchange exchange) override {
    if (socket.ssl == nullptr) return false;  // a proxy refused the tunnel, and kept the connection
    Wire wire(socket.sock, socket.ssl, reply_);
    // The tunnel is open by now, and the library would send the proxy's password through it.
    std::string password = std::exchange(proxy_basic_auth_password_, {});
    const bool is_done = exchange(wire);
    proxy_basic_auth_password_ = std::move(password);
    return is_done;
  }

  Reply& reply_;
};

}  // namespace

struct Line::Library {
  explicit Library(const Address& address)
      : client(address.uses_tls ? static_cast<httplib::ClientImpl&>(tls.emplace(address, reply))
                                : plain.emplace(address, reply)) {}

  Reply reply;  // to the request in hand
  std::optional<PlainClient> plain;
  std::optional<TlsClient> tls;
  httplib::ClientImpl& client;
};

Line::Line(const Address& address, const LineSettings& settings)
    : library_(std::make_unique<Library>(address)), origin_(address.origin()) {
  httplib::ClientImpl& client = library_->client;
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  client.set_url_encode(false);
  client.set_connection_timeout(std::min(connect_seconds, settings.timeout_seconds));
  client.set_read_timeout(settings.timeout_seconds);
  client.set_write_timeout(settings.timeout_seconds);
  client.enable_server_certificate_verification(!settings.accepts_any_certificate);
  if (!settings.authority_file.empty()) client.set_ca_cert_path(settings.authority_file);
  if (!settings.proxy_host.empty()) client.set_proxy(settings.proxy_host, settings.proxy_port);
  if (!settings.proxy_user.empty()) client.set_proxy_basic_auth(settings.proxy_user, settings.proxy_password);
}

Line::~Line() = default;

void Line::interrupt() { library_->client.stop(); }

http::Response Line::exchange(const Outgoing& request) {
  httplib::Request sent;
  sent.method = request.method;
  sent.path = request.target;
  sent.headers = {request.headers.begin(), request.headers.end()};
  sent.body = request.body;
  library_->reply = {request.method == "HEAD"};
  const httplib::Result result = library_->client.send(sent);
  if (library_->reply.fault) std::rethrow_exception(library_->reply.fault);
  if (!result) {
    const long verification = library_->tls ? library_->tls->get_openssl_verify_result() : X509_V_OK;
    throw Unreachable("cannot reach {}: {}", origin_, explain(result.error(), verification));
  }
  http::Response response = std::move(library_->reply.response);
  response.status = result->status;                     // a proxy that refuses a tunnel answers the library itself
  if (response.status == 407) library_->client.stop();  // so that the next try asks for a tunnel afresh
  const auto format = content_coding(lower_case(http::value_in(response.headers, "content-encoding")));
  if (!response.body.empty() && format) {
    Buffer body;
    decompress(*format, response.body, largest_response, body);
    response.body = body.view();
  }
  return response;
}

}  // namespace catena::client
