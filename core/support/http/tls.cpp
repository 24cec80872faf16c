#include "core/support/http/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <catena/value.hpp>

namespace catena::http {
namespace {

void check(int result, std::string_view what, const std::string& path) {
  if (result == 1) return;
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  const char* const reason = ERR_reason_error_string(code);
  if (ERR_SYSTEM_ERROR(code)) throw Error("cannot read the {} {}: {}", what, path, std::strerror(ERR_GET_REASON(code)));
  throw Error("cannot use {} as the {}: {}", path, what, reason ? reason : "it is not PEM");
}

}  // namespace

TlsIdentity::TlsIdentity(const std::string& certificate_file, const std::string& key_file)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context,
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // or it would ask the terminal
  check(SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()), "certificate", certificate_file);
  check(SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM), "key", key_file);
  check(SSL_CTX_check_private_key(context), "key", key_file);
}

Wire::Wire(const File& socket, const TlsIdentity& identity) : socket_(socket.descriptor()) {
  if (!identity) return;
  session_.reset(SSL_new(identity.context_.get()), SSL_free);
  if (!session_ || SSL_set_fd(session_.get(), socket_) != 1) throw std::bad_alloc();
  SSL_set_accept_state(session_.get());
}

// OpenSSL reads no further than one record, so with room for a whole one nothing stays hidden from epoll.
ssize_t Wire::receive(char* into, size_t size) const {
  if (!session_) return ::recv(socket_, into, size, 0);
  ERR_clear_error();  // or one that other code left on this thread would be taken for this call's
  return outcome(SSL_read(session_.get(), into, static_cast<int>(size)));
}

ssize_t Wire::send(std::string_view bytes) const {
  if (!session_) return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  ERR_clear_error();
  return outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX))));
}

bool Wire::waits_to_send() const { return session_ && SSL_want_write(session_.get()); }

void Wire::say_goodbye() const {
  if (!session_) return;
  SSL_shutdown(session_.get());
  ERR_clear_error();
}

void Wire::end_sending() const {
  say_goodbye();
  ::shutdown(socket_, SHUT_WR);
}

ssize_t Wire::outcome(int result) const {
  if (result > 0) return result;
  const int error = SSL_get_error(session_.get(), result);
  ERR_clear_error();
  // After these, nothing more may be sent.
  if (error == SSL_ERROR_SYSCALL || error == SSL_ERROR_SSL) SSL_set_quiet_shutdown(session_.get(), 1);
  errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
  return -1;
}

}  // namespace catena::http
