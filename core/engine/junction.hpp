// A stream: hands its events to callbacks and to the queries that read it.
#pragma once

#include "core/engine/port.hpp"
#include "core/query/plan.hpp"

namespace catena::engine {

class Junction final : public Operator {
 public:
  Junction(Context& context, const query::Stream& stream) : Operator(context), stream(stream) {}

  /// `port` is where the reader's rows come to, if on the way each batch stays one.
  void add_reader(Operator& reader, Port* port = nullptr);
  /// Once all operators are connected: works out the quickest way that gives the same results as single chunks would.
  static void choose_schedules(std::span<Junction* const> all);
  void go_chunk_by_chunk() { schedule_ = Schedule::chunks; }

  void push(const Batch& batch) override;

  const query::Stream& stream;
  std::vector<EventCallback> callbacks;
  /// Set if a reader can fail and the stream has a fault stream.
  Junction* faults = nullptr;

 private:
  enum class Schedule { batches, turns, chunks, cycle };

  void choose_schedule(bool may_cycle);
  void deliver(const Batch& batch) const;
  [[gnu::noinline]] void deliver_chunks(const Batch& batch);
  [[gnu::noinline]] void take_turns(const Batch& batch) const;
  void feed_back(const Batch& chunk);
  void abandon(const Batch& batch, std::string_view cause) const;

  Schedule schedule_ = Schedule::batches;
  size_t laps_ = 0;
  std::vector<Port*> ports_;  // in the order of the readers
};

/// Sends the events that have failed to their fault streams.
void deliver_faults(Context& context);

}  // namespace catena::engine
