#include "core/support/http/listener.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <catena/value.hpp>

namespace catena::http {
namespace {

std::string describe(const sockaddr* address, socklen_t size) {
  char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
  ::getnameinfo(address, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return address->sa_family == AF_INET6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

void turn_on(const File& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.descriptor(), level, option, &on, sizeof on);
}

}  // namespace

std::vector<File> listen_on(const std::string& host, int port) {
  addrinfo hints{}, *found = nullptr;
  hints.ai_socktype = SOCK_STREAM;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw Error("cannot find the address '{}': {}", host, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  std::vector<File> sockets;
  for (const addrinfo* address = found; address; address = address->ai_next) {
    const std::string name = describe(address->ai_addr, address->ai_addrlen);
    if (std::ranges::count(sockets, name, &File::name) > 0) continue;
    File socket(::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), name);
    turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
    turn_on(socket, IPPROTO_TCP, TCP_NODELAY);  // accepted sockets inherit it
    if (::bind(socket.descriptor(), address->ai_addr, address->ai_addrlen) == 0 &&
        ::listen(socket.descriptor(), SOMAXCONN) == 0) {
      sockets.push_back(std::move(socket));
    } else if (errno != EADDRNOTAVAIL || (sockets.empty() && !address->ai_next)) {  // localhost may name a disabled ::1
      throw_system_error("listen on", name);
    }
  }
  return sockets;
}

std::string local_address(const File& socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  ::getsockname(socket.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
  return describe(reinterpret_cast<sockaddr*>(&address), size);
}

File accept_from(const File& listener) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  const int socket =
      ::accept4(listener.descriptor(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket >= 0) return {socket, describe(reinterpret_cast<sockaddr*>(&address), size)};
  if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
    throw_system_error("accept on", listener.name());
  return {};
}

}  // namespace catena::http
