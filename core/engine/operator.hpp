// The nodes of a running app, and what they share.
#pragma once

#include "core/engine/timers.hpp"
#include "core/support/arena.hpp"

namespace catena::engine {

struct Context {
  OwnedArena arena;  // cleared after each step
  Timers timers;
  Time now = INT64_MIN;
  uint64_t random_seed = 0;
  uint64_t random_draws = 0;
  /// Window contents are being run again to rebuild aggregates, so nothing is output or reported.
  bool rebuilding = false;
  size_t feedback_hops = 0;
  bool feedback_abandoned = false;
  std::function<void(const Failure&)> on_failure;

  void fail(std::string_view where, std::string_view cause, const Batch& batch, size_t row, const Schema& schema) {
    if (on_failure && !rebuilding) on_failure({where, cause, batch.times[row], batch.to_map(row, schema, arena)});
  }
};

/// An operator finishes with its own state before it pushes, so a cycle may enter it again.
class Operator {
 public:
  explicit Operator(Context& context) : context_(context) {}
  Operator(const Operator&) = delete;
  virtual ~Operator() = default;

  /// The batch is never empty.
  virtual void push(const Batch& batch) = 0;

  std::vector<Operator*> consumers;

 protected:
  Context& context() const { return context_; }
  OwnedArena& arena() const { return context_.arena; }

  void emit(const Batch& batch) const {
    if (batch.size == 0) return;
    for (Operator* consumer : consumers) {
      const ArenaScope scope(arena());
      consumer->push(batch);
    }
  }

 private:
  Context& context_;
};

}  // namespace catena::engine
