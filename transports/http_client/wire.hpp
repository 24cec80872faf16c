// The socket as cpp-httplib sees it for one exchange. The library writes the request, but is shown only the status of
// the response, which is read here. Left to itself it takes an interim response for the answer, percent-decodes
// headers, fails on a long header or a trailer, and waits for the body of a 304.
#pragma once

#include <httplib.h>

#include "core/support/buffer.hpp"
#include "core/support/http/message.hpp"

namespace catena::client {

inline constexpr size_t largest_response = size_t{64} << 20;

struct Reply {
  bool omits_body = false;  // it is to a HEAD
  http::Response response = {};
  std::exception_ptr fault = {};  // kept here, since the library must not be unwound
};

class Wire : public httplib::Stream {
 public:
  /// The socket blocks, and has its timeouts set.
  Wire(int socket, SSL* tls, Reply& reply) : socket_(socket), tls_(tls), reply_(reply) {}

  ssize_t read(char* bytes, size_t size) override;
  ssize_t write(const char* bytes, size_t size) override;

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  int socket() const override { return socket_; }
  // Only the library's server asks.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  ssize_t receive();
  // These return false if the connection breaks first.
  bool receive_response();
  bool receive_head();
  bool receive_chunks();
  bool receive_body();

  int socket_;
  SSL* tls_;
  Reply& reply_;
  Buffer received_;
  std::string summary_;  // what the library reads
  size_t taken_ = 0;
  bool was_cut_off_ = false, closes_ = false;
};

}  // namespace catena::client
