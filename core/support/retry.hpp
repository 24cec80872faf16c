// The one retry policy: waits that double from 50 ms to 5 s.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace catena {

class Backoff {
 public:
  std::chrono::milliseconds next() { return std::exchange(wait_, std::min(2 * wait_, longest)); }
  void reset() { wait_ = shortest; }

 private:
  static constexpr std::chrono::milliseconds shortest{50}, longest{5000};
  std::chrono::milliseconds wait_ = shortest;
};

/// Lets one thread cut another's waits short, for good.
class StopSignal {
 public:
  void raise() {
    const std::lock_guard lock(mutex_);
    is_raised_ = true;
    raised_.notify_all();
  }
  bool is_raised() {
    const std::lock_guard lock(mutex_);
    return is_raised_;
  }
  /// Returns true if it was raised.
  bool wait_for(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return raised_.wait_for(lock, time, [&] { return is_raised_; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable raised_;
  bool is_raised_ = false;
};

}  // namespace catena
