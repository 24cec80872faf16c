#include "core/engine/junction.hpp"

#include "core/engine/event_buffer.hpp"

namespace catena::engine {
namespace {

constexpr size_t most_feedback_hops = 1000;
constexpr ptrdiff_t most_stack = 4 << 20;

// Ports tell whose turn it is by the origins of their rows.
bool has_distinct_origins(const Batch& batch) {
  return std::adjacent_find(batch.origins, batch.origins + batch.size, std::greater_equal()) ==
             batch.origins + batch.size &&
         !batch.chunks;
}

}  // namespace

void Junction::add_reader(Operator& reader, Port* port) {
  consumers.push_back(&reader);
  if (port) ports_.push_back(port);
}

void Junction::push(const Batch& batch) {
  if (context().top_of_stack - static_cast<const char*>(__builtin_frame_address(0)) > most_stack)
    return abandon(batch, "it passed through too many queries in a row");
  if (schedule_ == Schedule::batches || (batch.size == 1 && schedule_ != Schedule::cycle)) return deliver(batch);
  schedule_ == Schedule::turns&& has_distinct_origins(batch) ? take_turns(batch) : deliver_chunks(batch);
}

void Junction::deliver_chunks(const Batch& batch) {
  for (size_t begin = 0, end = 0; begin < batch.size; begin = end) {
    end = batch.end_of_chunk(begin);
    const ArenaScope scope(arena());
    const Batch chunk = end - begin == batch.size ? batch : batch.slice(begin, end, arena());
    schedule_ == Schedule::cycle ? feed_back(chunk) : deliver(chunk);
  }
}

inline void Junction::deliver(const Batch& batch) const {
  for (const EventCallback& callback : callbacks) callback(batch);
  if (!consumers.empty()) emit_last(batch);
  if (faults) deliver_faults(context());
}

void Junction::take_turns(const Batch& batch) const {
  const bool kept_batches = std::exchange(context().keeps_batches, true);
  for (Port* port : ports_) port->start_turns(ports_);
  deliver(batch);
  context().keeps_batches = kept_batches;

  struct Progress {
    Port* port;
    const uint32_t* origins;
    size_t done, size;
  };
  const auto start = [&](size_t i) {
    return Progress{ports_[i], ports_[i]->prepared().origins, 0, ports_[i]->prepared().size};
  };
  const std::span all(tabulate(ports_.size(), arena(), start), ports_.size());
  for (const uint32_t origin : std::span(batch.origins, batch.size)) {
    for (auto& [port, origins, done, size] : all) {
      const size_t begin = done;
      while (done < size && origins[done] == origin) ++done;
      if (done > begin) port->apply(begin, done);
    }
  }
  for (Port* port : ports_) port->finish(), port->end_turns();
}

void Junction::feed_back(const Batch& chunk) {
  // Once one path has run away, its siblings are cut short too, or a cycle that forks would never end.
  if (laps_ == most_feedback_hops || context().feedback_abandoned)
    return abandon(chunk, fmt::format("it was fed back more than {} times", most_feedback_hops));
  ++laps_, ++context().feedback_depth;
  deliver(chunk);
  --laps_;
  if (--context().feedback_depth == 0) context().feedback_abandoned = false;
}

void Junction::abandon(const Batch& batch, std::string_view cause) const {
  context().feedback_abandoned = context().feedback_depth > 0;
  for (size_t row = 0; row < batch.size; ++row) context().fail(stream.name, cause, batch, row, stream.schema);
}

void deliver_faults(Context& context) {
  while (!context.faults.empty()) {
    const Fault fault = std::move(context.faults.front());
    context.faults.pop_front();
    const ArenaScope scope(context.arena);
    EventBuffer event(fault.stream->stream.schema);
    event.add(fault.time, Decoder(fault.values).value(context.arena).items());
    const uint32_t origin = 0;
    Batch batch{event.events()};
    batch.origins = &origin;
    batch.clock = &fault.now;
    fault.stream->push(batch);
  }
}

}  // namespace catena::engine
