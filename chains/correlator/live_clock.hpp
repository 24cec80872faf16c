// The time of a running app. It follows the monotonic clock, slews towards the wall clock and never goes back,
// so a step of the wall clock cannot flush or stall a window.
#pragma once

#include <algorithm>
#include <chrono>

#include "core/query/types.hpp"

namespace catena::chains {

class LiveClock {
 public:
  using Micros = std::chrono::microseconds;

  static Micros read_wall() {
    return std::chrono::duration_cast<Micros>(std::chrono::system_clock::now().time_since_epoch());
  }
  static Micros read_steady() {
    return std::chrono::duration_cast<Micros>(std::chrono::steady_clock::now().time_since_epoch());
  }

  /// Starts at the wall clock, or at `earliest` if that is later.
  explicit LiveClock(Time earliest = 0, Micros wall = read_wall(), Micros steady = read_steady())
      : offset_(std::max<Micros>(wall, std::chrono::milliseconds(std::clamp<Time>(earliest, 0, latest_start))) -
                steady),
        slewed_at_(steady) {}

  Time now(Micros wall = read_wall(), Micros steady = read_steady()) {
    const Micros allowance = (steady - slewed_at_) / slowness;
    slewed_at_ += allowance * slowness;
    offset_ += std::clamp(wall - (steady + offset_), -allowance, allowance);
    return last_ =
               std::max<Time>(last_, std::chrono::duration_cast<std::chrono::milliseconds>(steady + offset_).count());
  }

 private:
  static constexpr int slowness = 100;  // it gains or loses at most 1%
  static constexpr Time latest_start = never / 2000;

  Micros offset_, slewed_at_;
  Time last_ = 0;
};

}  // namespace catena::chains
