// The Authorization header: basic, bearer, or a token fetched by OAuth2's client-credentials grant.
#pragma once

#include <chrono>
#include <mutex>

#include "transports/http_client/line.hpp"

namespace catena::client {

/// Safe from any thread.
class Credentials {
 public:
  /// From the `authentication` map. Throws an Error.
  Credentials(Value settings, const LineSettings& line_settings);

  /// Empty if there is none. Throws Unreachable if no token can be had.
  std::string header();
  /// The service answered 401 to this header.
  void discredit(std::string_view refused);
  void interrupt();

 private:
  using Clock = std::chrono::steady_clock;

  void fetch_token();

  std::mutex mutex_;
  std::string header_;
  Clock::time_point expiry_ = Clock::time_point::max();
  std::unique_ptr<Line> token_line_;
  Outgoing token_request_;
};

}  // namespace catena::client
