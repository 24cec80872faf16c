// Lets other threads see that a piece of work is taking too long.
#pragma once

#include <atomic>
#include <chrono>

namespace catena {

class Deadline {
 public:
  void set(std::chrono::steady_clock::duration patience) { time_ = Clock::now() + patience; }
  void lift() { time_ = Clock::time_point::max(); }
  /// Reads the clock only while it is set.
  bool has_passed() const {
    const Clock::time_point time = time_;
    return time != Clock::time_point::max() && Clock::now() > time;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::atomic<Clock::time_point> time_ = Clock::time_point::max();
};

}  // namespace catena
