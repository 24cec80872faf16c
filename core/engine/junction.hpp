// A stream: hands its events to callbacks and to the queries that read it.
#pragma once

#include "core/engine/operator.hpp"
#include "core/query/plan.hpp"

namespace catena::engine {

class Junction final : public Operator {
 public:
  Junction(Context& context, const query::Stream& stream) : Operator(context), stream_(stream) {}

  /// Once all operators are connected: works out whether whole batches give the same results as single chunks.
  void choose_schedule();
  void go_chunk_by_chunk() { chunk_by_chunk_ = true; }

  void push(const Batch& batch) override;

  std::vector<EventCallback> callbacks;

 private:
  void deliver(const Batch& batch) const;
  void feed_back(const Batch& chunk);

  const query::Stream& stream_;
  bool chunk_by_chunk_ = false;
  bool in_cycle_ = false;
};

}  // namespace catena::engine
