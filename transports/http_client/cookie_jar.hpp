// The cookies that one service has set (RFC 6265). They go back only to its own host, port and protocol, so Domain and
// Secure have nothing to decide.
#pragma once

#include <ctime>
#include <map>
#include <mutex>

#include "transports/http_client/line.hpp"

namespace catena::client {

/// Safe from any thread.
class CookieJar {
 public:
  void take(const http::Response& response, std::string_view target);
  /// The request's own cookies come first, and win.
  void add_to(Outgoing& request);

 private:
  struct Cookie {
    std::string value;
    std::time_t expiry;
    uint64_t last_use;
  };

  std::mutex mutex_;
  uint64_t uses_ = 0;
  std::map<std::pair<std::string, std::string>, Cookie, std::greater<>> cookies_;  // by path and name
};

}  // namespace catena::client
