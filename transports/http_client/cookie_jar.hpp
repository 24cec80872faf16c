// The cookies that one service has set.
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
  };

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Cookie, std::greater<>> cookies_;  // by path and name
};

}  // namespace catena::client
