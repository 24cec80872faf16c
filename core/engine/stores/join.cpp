#include "core/engine/stores/join.hpp"

namespace catena::engine {

JoinSide::JoinSide(Context& context, Join& join, Setup setup)
    : Port(context), join_(join), setup_(std::move(setup)), finder_(setup_.search, setup_.other) {
  uses.push_back({&setup_.other, false});
  if (setup_.own) mirror_.emplace(*setup_.own), uses.push_back({setup_.own, true});
  join.add_side(*this);
}

Port::Work JoinSide::prepare(const Batch& input) {
  const query::Join::Side& side = setup_.plan;
  Work work{as_side_of_join(input, side, join_.needed_.size(), arena())};
  Batch& batch = work.batch;
  if (side.triggers) {
    evaluate(context(), batch, setup_.site, [&](Evaluator& e) {
      const Slot* const slots = batch.slots;
      if (setup_.search.store) batch.slots = nullptr;  // a store is the same for all the keys of a partition
      work.probes = finder_.probe(e);
      batch.slots = slots;
    });
  }
  if (mirror_ && !is_replaying) {
    Batch shown = batch;
    shown.columns = batch.columns.subspan(side.first, side.schema.size());
    work.staged = mirror_->stage(shown, arena());
  }
  return work;
}

void JoinSide::apply(size_t begin, size_t end) {
  const bool triggers = setup_.plan.triggers && (!context().rebuilding || is_replaying);
  for (auto row = static_cast<uint32_t>(begin); row < end; ++row) {
    if (work_.staged) mirror_->apply(work_.batch, work_.staged, row);
    if (!triggers) continue;
    setup_.triggering.for_each(work_.batch.kind(row), [&](EventKind kind) { set_off(row, kind); });
    if (asking_.size() >= Finder::block_size) join_.flush();
  }
}

void JoinSide::finish() { join_.flush(); }

inline void JoinSide::set_off(uint32_t row, EventKind kind) {
  ++join_.next_chunk_;
  if (kind == EventKind::reset) return add(row, 0, kind);
  const std::span<const Entry> found = finder_.find(work_.probes, row, setup_.search.store ? 0 : work_.batch.slot(row));
  for (const Entry entry : found) add(row, setup_.other.row(entry), kind);
  if (setup_.plan.is_outer && (found.empty() || setup_.search.rest)) add(row, 0, kind);
}

inline void JoinSide::add(uint32_t row, RowId found, EventKind kind) {
  asking_.push_back(row);
  found_.push_back(found);
  kinds_.push_back(kind);
  chunks_.push_back(join_.next_chunk_);
  has_blanks_ |= found == 0;
}

Batch JoinSide::take_pairs() {
  const auto keep = [&]<class T>(std::vector<T>& items) {
    const std::span<T> copy = arena().allocate<T>(items.size());
    std::ranges::copy(items, copy.begin());
    items.clear();
    return copy;
  };
  Batch pairs =
      finder_.pair(work_.batch, keep(asking_), keep(found_), std::exchange(has_blanks_, false), join_.needed_, arena());
  pairs.kinds = keep(kinds_).data();
  pairs.chunks = keep(chunks_).data();
  return setup_.search.rest ? keep_partners(context(), pairs, *setup_.search.rest, setup_.site) : pairs;
}

Batch as_side_of_join(Batch batch, const query::Join::Side& side, size_t width, Arena& arena) {
  const std::span<const Column> own = std::exchange(batch.columns, {}).first(side.schema.size());
  *std::ranges::copy(own, batch.extend(width, arena).subspan(side.first).begin()).out = batch.times;
  return batch;
}

Batch keep_partners(Context& context, Batch pairs, const Expr& condition, const Site& site) {
  const bool* holds = nullptr;
  evaluate(context, pairs, site, [&](Evaluator& e) {
    holds = e.truth(e.where(e.each_row([&](size_t i) { return pairs.ids[i] != 0; }), condition));
  });
  bool has_partner = false;
  const Rows kept = rows_where(pairs.size, context.arena, [&](size_t i) {
    if (pairs.starts_chunk(i)) has_partner = false;
    if (pairs.ids[i] == 0) return !has_partner;
    has_partner |= holds[i];
    return holds[i];
  });
  return pairs.select(kept, context.arena);
}

Join::Join(Context& context, const query::Join& plan, size_t width, ColumnSet needed)
    : Operator(context), needed_(std::move(needed)) {
  needed_.resize(width);
  if (plan.condition) mark_needed(*plan.condition, width, needed_);
}

void Join::add_side(JoinSide& side) {
  sides_.push_back(&side);
  side.consumers.push_back(this);
}

ColumnSet Join::needed_of(const query::Join::Side& side) const {
  const auto first = needed_.begin() + static_cast<ptrdiff_t>(side.first);
  return {first, first + static_cast<ptrdiff_t>(side.schema.size())};
}

// Both sides have pairs only when they have taken turns over one batch.
void Join::flush() {
  const ArenaScope scope(arena());
  Batch pairs;
  for (JoinSide* side : sides_) {
    if (!side->asking_.empty()) pairs = merge_by_origin(pairs, side->take_pairs(), arena());
  }
  next_chunk_ = 0;
  push(pairs);
}

}  // namespace catena::engine
