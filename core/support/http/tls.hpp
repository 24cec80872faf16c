// The server's side of TLS, by OpenSSL, over sockets that do not block.
#pragma once

#include <memory>

#include "core/support/file.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace catena::http {

class TlsIdentity {
 public:
  TlsIdentity() = default;
  /// From PEM files. Throws an Error that names the file and the cause.
  TlsIdentity(const std::string& certificate_file, const std::string& key_file);
  explicit operator bool() const { return context_ != nullptr; }

 private:
  friend class Wire;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// A connection's bytes, encrypted if there is an identity. Results and errno are as for recv() and send().
class Wire {
 public:
  Wire() = default;
  Wire(const File& socket, const TlsIdentity& identity);
  ssize_t receive(char* into, size_t size) const;
  ssize_t send(std::string_view bytes) const;
  /// Whether the last call is held up by a full socket, as receive() can be in a handshake.
  bool waits_to_send() const;
  /// Tells a TLS peer that no more will come, so that it can tell the end from a cut.
  void say_goodbye() const;
  void end_sending() const;

 private:
  ssize_t outcome(int result) const;

  int socket_ = -1;
  std::shared_ptr<ssl_st> session_;
};

}  // namespace catena::http
