// Where a manager listens. A reload hands the port and its open connections from a manager to its successor.
#pragma once

#include "core/support/http/server.hpp"

namespace catena {

struct Site {
  std::vector<std::pair<std::string, int>> addresses;
  bool uses_tls = false;
  bool operator==(const Site&) const = default;

  /// The server that was left for this site, or a new one.
  std::shared_ptr<http::Server> open() const;
  /// Suspends the server and offers it to a successor, for as long as the caller keeps it alive.
  void leave(const std::shared_ptr<http::Server>& server) const;
};

}  // namespace catena
