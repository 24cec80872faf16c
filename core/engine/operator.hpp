// The nodes of a running app, and what they share.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/engine/timers.hpp"
#include "core/support/arena.hpp"

namespace catena::query {
struct Search;
}

namespace catena::engine {

class Membership;
class Junction;

/// An event on its way to a fault stream.
struct Fault {
  Junction* stream;
  Time time, now;
  std::string values;  // a list, in its stored form
};

/// An event on its way to every key of a partition. The origins of its rows are places in `slots`.
struct Broadcast {
  uint32_t origin;  // its own
  uint32_t number;  // of the partition's entrance, in the order in which they are served
  const KeyTable* keys = nullptr;
  std::span<const Slot> slots = {};
};

struct Context {
  OwnedArena arena;  // cleared after each step
  Timers timers;
  Time now = INT64_MIN;
  Time target = INT64_MIN;  // to which the clock is moving
  uint64_t random_seed = 0;
  uint64_t random_draws = 0;
  /// Window contents are being run again to rebuild aggregates and indexes, so nothing is output or reported.
  bool rebuilding = false;
  /// Ports are collecting batches, so those must outlive the calls that bring them.
  bool keeps_batches = false;
  const char* top_of_stack = nullptr;  // of this step
  size_t feedback_depth = 0;
  bool feedback_abandoned = false;
  size_t first_input = 0;  // of those being sent, the one with origin 0
  Broadcast broadcast = {};
  std::deque<Fault> faults;
  std::unordered_map<const query::Search*, const Membership*> memberships;  // for each `in`
  std::function<void(const Failure&)> on_failure;

  void fail(std::string_view where, std::string_view cause, const Batch& batch, size_t row, const Schema& schema) {
    if (on_failure && !rebuilding) on_failure({where, cause, batch.times[row], batch.to_map(row, schema, arena)});
  }

  /// What a timer starts from: a batch with no columns and one row and origin for each slot, at the present time.
  Batch moments(const Keyspace& keys, std::span<const Slot> slots) {
    Batch batch;
    batch.size = slots.size();
    batch.slots = keys.has_keys() ? slots.data() : nullptr;
    batch.origins = tabulate(slots.size(), arena, [](size_t row) { return static_cast<uint32_t>(row); });
    batch.times = tabulate(slots.size(), arena, [&](size_t) { return now; });
    batch.clock = batch.times;
    return batch;
  }
};

/// An operator finishes with its own state before it pushes, so a cycle may enter it again.
class Operator {
 public:
  /// State that other operators have too.
  struct Use {
    const void* state;
    bool writes;
  };

  explicit Operator(Context& context) : context_(context) {}
  Operator(const Operator&) = delete;
  virtual ~Operator() = default;

  /// The batch is never empty.
  virtual void push(const Batch& batch) = 0;

  std::vector<Operator*> consumers;
  std::vector<Use> uses;

 protected:
  Context& context() const { return context_; }
  OwnedArena& arena() const { return context_.arena; }

  [[gnu::noinline]] void emit(const Batch& batch) const {
    if (batch.size == 0) return;
    for (Operator* consumer : consumers) {
      const OwnedArena::Mark mark = arena().mark();
      consumer->push(batch);
      if (!context_.keeps_batches) arena().rewind(mark);
    }
  }
  /// As emit(), for the last thing that push() does. Its caller frees what a lone consumer allocates.
  void emit_last(const Batch& batch) const {
    consumers.size() == 1 && batch.size > 0 ? consumers[0]->push(batch) : emit(batch);
  }

 private:
  Context& context_;
};

/// Something that starts when its key does. It is shown each event that enters its partition, or else the app's start.
class KeyWatcher {
 public:
  virtual void notice(const Batch& batch) = 0;

 protected:
  ~KeyWatcher() = default;
};

}  // namespace catena::engine
