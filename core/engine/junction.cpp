#include "core/engine/junction.hpp"

#include <unordered_map>

namespace catena::engine {
namespace {

constexpr size_t most_feedback_hops = 1000;

}  // namespace

// Siddhi takes each chunk all the way down one consumer before the next consumer sees it. That order shows only
// where two consumers lead to the same operator, or one leads back here.
void Junction::choose_schedule() {
  std::unordered_map<const Operator*, size_t> reached_through;
  for (size_t branch = 0; branch < consumers.size(); ++branch) {
    for (std::vector<const Operator*> pending{consumers[branch]}; !pending.empty();) {
      const Operator* next = pending.back();
      pending.pop_back();
      if (next == this) {
        in_cycle_ = chunk_by_chunk_ = true;
        return;
      }
      const auto [entry, is_new] = reached_through.emplace(next, branch);
      if (entry->second != branch) chunk_by_chunk_ = true;
      if (is_new) pending.insert(pending.end(), next->consumers.begin(), next->consumers.end());
    }
  }
}

void Junction::push(const Batch& batch) {
  if (!chunk_by_chunk_) return deliver(batch);
  for (size_t begin = 0, end = 0; begin < batch.size; begin = end) {
    end = batch.end_of_chunk(begin);
    const ArenaScope scope(arena());
    const Batch chunk = batch.slice(begin, end, arena());
    in_cycle_ ? feed_back(chunk) : deliver(chunk);
  }
}

void Junction::deliver(const Batch& batch) const {
  for (const EventCallback& callback : callbacks) callback(batch);
  emit(batch);
}

void Junction::feed_back(const Batch& chunk) {
  Context& shared = context();
  // Once one path has run away, its siblings are cut short too, or a cycle that forks would never end.
  if (shared.feedback_hops == most_feedback_hops || shared.feedback_abandoned) {
    shared.feedback_abandoned = true;
    const std::string cause = fmt::format("it was fed back more than {} times", most_feedback_hops);
    for (size_t row = 0; row < chunk.size; ++row) shared.fail(stream_.name, cause, chunk, row, stream_.schema);
    return;
  }
  ++shared.feedback_hops;
  deliver(chunk);
  if (--shared.feedback_hops == 0) shared.feedback_abandoned = false;
}

}  // namespace catena::engine
