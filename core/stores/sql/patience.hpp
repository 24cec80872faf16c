// How long a server may take.
#pragma once

#include <algorithm>
#include <chrono>
#include <exception>

namespace catena::store::sql {

/// In seconds: for connecting, for a lock, and for any sign of life from the server's machine.
constexpr int connect_patience = 10, lock_patience = 10, silence_patience = 30;

/// For an answer. A slow statement cannot be told from a frozen server, so each wait that runs out doubles the next.
class Patience {
 public:
  /// Lasts for as long as a call to the server.
  class Wait {
   public:
    explicit Wait(Patience& patience) : limit_(patience.limit_) {}
    Wait(const Wait&) = delete;
    ~Wait() {
      if (std::uncaught_exceptions() > 0 && std::chrono::steady_clock::now() - start_ >= limit_)
        limit_ = std::min(2 * limit_, longest);
    }

   private:
    std::chrono::seconds& limit_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  std::chrono::seconds limit() const { return limit_; }

 private:
  static constexpr std::chrono::seconds shortest{30}, longest{3600};
  std::chrono::seconds limit_ = shortest;
};

}  // namespace catena::store::sql
