// The timers of an app. Ties break by element and then by key, never by slot, so a restart cannot reorder them.
#pragma once

#include <functional>
#include <queue>

#include "core/engine/keyspace.hpp"

namespace catena::engine {

class Alarms;

class Timers {
 public:
  /// No timer is due before this, though none may be due at it.
  Time next() const { return queue_.empty() ? never : queue_.top().due; }
  bool are_used() const { return !owners_.empty(); }
  /// Fires all of one element's timers that are due at next(), as one batch.
  void fire_next();

 private:
  friend class Alarms;
  struct Entry {
    Time due;
    uint32_t owner;
    Slot slot;
    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::vector<Alarms*> owners_;
  std::vector<Slot> ringing_;
};

/// One element's timers: at most one for each key. They are not saved, since they follow from its state.
class Alarms {
 public:
  using Ring = std::function<void(std::span<const Slot>)>;

  Alarms(Timers& timers, Keyspace& keys, Ring ring);

  /// Rings at `due` at the latest, but never before the next millisecond.
  void set(Slot slot, Time due, Time now) {
    due = std::max(due, now + 1);
    if (due >= pending_[slot].due) return;
    pending_[slot].due = due;
    timers_.queue_.push({due, number_, slot});
  }

 private:
  friend class Timers;
  struct Pending {
    Time due = never;
    bool is_empty() const { return due == never; }
  };

  Timers& timers_;
  Keyspace& keys_;
  uint32_t number_;
  Ring ring_;
  SlotStates<Pending> pending_;
};

inline Time after(Time time, Time span) { return __builtin_add_overflow(time, span, &time) ? never : time; }

}  // namespace catena::engine
