// A snapshot or an absence repeats with no event to drive it, so one mistyped time would keep the app busy for days.
#pragma once

#include <unordered_map>

#include "core/engine/operator.hpp"
#include "core/support/log.hpp"

namespace catena::engine {

class Runaway {
 public:
  explicit Runaway(const Context& context) : context_(context) {}

  /// When a key's repeat that is due now should happen: now, or whole periods later, as the clock nears its target.
  Time turn_of(Slot key, Time period) {
    const Time now = context_.now, last_period = context_.target / period;
    if (last_period <= after(now / period, most_periods)) return now;
    if (std::exchange(target_, context_.target) != context_.target) first_repeats_.clear(), has_warned_ = false;
    if ((now - first_repeats_.try_emplace(key, now).first->second) / period < periods_to_settle) return now;
    if (!std::exchange(has_warned_, true))
      log::warn("the clock has jumped to {}, so a query leaves out over 100 million periods", target_);
    return (last_period - 1) * period + now % period;
  }

  /// Something has happened to the key, so its next repeats are news.
  void forget(Slot key) {
    if (!first_repeats_.empty()) first_repeats_.erase(key);
  }

 private:
  static constexpr int64_t most_periods = 100'000'000;
  // What ends by itself, as when a window empties, gets this long to do so.
  static constexpr int64_t periods_to_settle = 10'000;

  const Context& context_;
  Time target_ = INT64_MIN;
  std::unordered_map<Slot, Time> first_repeats_;  // on the way to that target
  bool has_warned_ = false;
};

}  // namespace catena::engine
