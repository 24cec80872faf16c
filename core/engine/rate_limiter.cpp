#include "core/engine/rate_limiter.hpp"

#include <numeric>
#include <ranges>

namespace catena::engine {
namespace {

using query::syntax::OutputRate;

Schema with_notes(Schema outputs) {
  outputs.push_back({"#expired", Type::boolean});
  outputs.push_back({"#mark", Type::int64});
  return outputs;
}

// `all` and `last`, and a snapshot of rows that never expire.
class Gatherer final : public RateLimiter {
 public:
  using RateLimiter::RateLimiter;

 private:
  void on_row(const Batch& batch, size_t row) override {
    if (having_column_ && !batch.columns[*having_column_].as<bool>()[row]) return held_.discard(staged_[row]);
    const Slot slot = batch.slot(row);
    const Entry earlier = groups_ ? groups_->first(groups_->key_of(staged_[row])) : no_entry;
    earlier == no_entry ? void(held_.insert(staged_[row], slot)) : held_.replace(earlier, staged_[row]);
    if (rate_.counts_events && ++clocks_[slot].count >= rate_.every) on_time(slot);
  }

  void on_time(Slot slot) override {
    held_.for_each(slot, [&](Entry entry) { pass(held_.row(entry)); });
    if (rate_.pick != OutputRate::snapshot) held_.clear(slot);
    clocks_[slot].count = 0;
  }

  Index* const groups_ = rate_.pick == OutputRate::all ? nullptr : &held_.index({group_columns()});
};

// Holds each group's first row for as long as it keeps others out. Its mark is their count, or its own time.
class First final : public RateLimiter {
 public:
  using RateLimiter::RateLimiter;

 private:
  void on_row(const Batch& batch, size_t row) override {
    if (!rate_.counts_events) let_go(batch.slot(row), batch.produced_at(row));  // its timer may be yet to ring
    Entry first = groups_.first(groups_.key_of(staged_[row]));
    if (first == no_entry) {
      first = held_.insert(staged_[row], batch.slot(row));
      mark(first) = rate_.counts_events ? 0 : batch.produced_at(row);
      pass(staged_[row]);
    } else {
      held_.discard(staged_[row]);
    }
    if (rate_.counts_events && ++mark(first) >= rate_.every) held_.erase(first);
  }

  Time due(Slot slot, Time /*now*/) const override {
    return after(held_.store.get<Time>(held_.row(held_.first(slot)), mark_column_), rate_.every);
  }

  void on_time(Slot slot) override { let_go(slot, context().now); }

  void let_go(Slot slot, Time now) {
    while (!held_.is_empty(slot) && due(slot, now) <= now) held_.erase(held_.first(slot));
  }

  int64_t& mark(Entry entry) { return held_.store.number<int64_t>(held_.row(entry), mark_column_); }

  Index& groups_ = held_.index({group_columns()});
};

// The rows that have not expired, with their group's aggregates as they now are. With aggregates and groups, or with
// aggregates alone, each group gives just its oldest row.
class Snapshot final : public RateLimiter {
 public:
  Snapshot(Context& context, Keyspace& keys, const query::Query& query)
      : RateLimiter(context, keys, query), latest_(context, keys, held_.store.schema()) {}

  std::string variant() const override {
    std::vector<query::Expr> plain;
    for (const size_t column : plain_columns()) plain.push_back(selection_.outputs[column]);
    return canonical(plain);
  }
  void tidy() override { held_.tidy(), latest_.tidy(); }

 private:
  // Those by which an expired row is known: not aggregates, and not such as UUID() that would differ now.
  std::vector<size_t> plain_columns() const {
    std::vector<size_t> columns;
    for (size_t i = 0; i < selection_.outputs.size(); ++i) {
      bool is_repeatable = !selection_.is_aggregate(i);
      walk(selection_.outputs[i], [&](const query::Expr& part) {
        is_repeatable &= !part.search && (part.op != query::Op::call || !part.operands.empty());
      });
      if (is_repeatable) columns.push_back(i);
    }
    return columns;
  }

  bool has_plain_output() const {
    return !std::ranges::all_of(std::views::iota(size_t{0}, expired_column_ - selection_.hidden),
                                [&](size_t i) { return selection_.is_aggregate(i); });
  }

  void stage(const Batch& batch) override { staged_ = held_.stage(batch), staged_latest_ = latest_.stage(batch); }

  void on_row(const Batch& batch, size_t row) override {
    const RowId staged = staged_[row], as_latest = staged_latest_[row];
    if (batch.kind(row) == EventKind::current) {
      held_.insert(staged, batch.slot(row));
    } else {
      if (const Entry same = alike_.first(alike_.key_of(staged)); same != no_entry) held_.erase(same);
      held_.discard(staged);
    }
    if (const Entry old = latest_groups_.first(latest_groups_.key_of(as_latest)); old != no_entry) latest_.erase(old);
    groups_.first(groups_.key_of(staged)) == no_entry ? latest_.discard(as_latest)
                                                      : void(latest_.insert(as_latest, batch.slot(row)));
  }

  void on_time(Slot slot) override {
    const bool by_group = !selection_.aggregates.empty() && (!selection_.group_by.empty() || !has_plain_output());
    held_.for_each(slot, [&](Entry entry) {
      if (!by_group || groups_.first(groups_.key_of(held_.row(entry))) == entry)
        pass(held_.row(entry)), slots_.push_back(slot);
    });
  }

  std::span<const Column> read_passed() override {
    Batch rows;
    rows.size = passed_.size();
    rows.columns = RateLimiter::read_passed();
    rows.slots = keys().has_keys() ? slots_.data() : nullptr;
    const Slot* groups = latest_groups_.keys_for(
        rows.columns.subspan(expired_column_ - selection_.hidden, selection_.group_by.size()), rows, arena());
    const std::span latest(
        tabulate(rows.size, arena(), [&](size_t i) { return latest_.row(latest_groups_.first(groups[i])); }),
        rows.size);
    const std::span<Column> columns = rows.extend(rows.columns.size(), arena());
    for (size_t i = 0; i < selection_.outputs.size(); ++i) {
      if (selection_.is_aggregate(i)) columns[i] = latest_.store.read(latest, i, false, arena());
    }
    slots_.clear();
    return columns;
  }

  void persist(Slot slot, Encoder& archive) override {
    RateLimiter::persist(slot, archive), latest_.persist(slot, archive);
  }
  void persist(Slot slot, Decoder& archive) override {
    RateLimiter::persist(slot, archive), latest_.persist(slot, archive);
  }
  void prepare_to_load(const state::SavedElement& saved) override {
    RateLimiter::prepare_to_load(saved);
    latest_.store.expect_columns(saved.columns);
  }

  Relation latest_;
  Index &alike_ = held_.index({plain_columns()}), &groups_ = held_.index({group_columns()}),
        &latest_groups_ = latest_.index({group_columns()});
  const RowId* staged_latest_ = nullptr;
  std::vector<Slot> slots_;  // beside passed_
};

}  // namespace

RateLimiter::RateLimiter(Context& context, Keyspace& keys, const query::Query& query)
    : Operator(context),
      Element(keys),
      rate_(query.rate.value()),
      selection_(query.selection),
      expired_column_(selection_.schema.size()),
      mark_column_(expired_column_ + 1),
      having_column_(find_attribute(selection_.schema, "#having")),
      held_(context, keys, with_notes(selection_.schema)),
      clocks_(keys) {
  if (!rate_.counts_events) alarms_.emplace(context.timers, keys, [this](std::span<const Slot> slots) { ring(slots); });
}

std::vector<size_t> RateLimiter::group_columns() const {
  std::vector<size_t> columns(selection_.group_by.size());
  std::iota(columns.begin(), columns.end(), expired_column_ - selection_.hidden);
  return columns;
}

void RateLimiter::notice(const Batch& batch) {
  if (rate_.counts_events || rate_.pick == OutputRate::first) return;
  for (size_t row = 0; row < batch.size; ++row) {
    Time& beat = clocks_[batch.slot(row)].beat;
    if (beat == never) beat = batch.produced_at(row);
  }
}

void RateLimiter::push(const Batch& input) {
  notice(input);
  Batch batch = input;
  const std::span<Column> notes = batch.extend(mark_column_ + 1, arena()).last(2);
  notes[0] = tabulate(batch.size, arena(), [&](size_t row) { return batch.kind(row) == EventKind::expired; });
  notes[1] = batch.times;
  stage(batch);
  react(batch, [&](size_t row) {
    on_row(batch, row);
    runaway_.forget(batch.slot(row));
    set_alarm(batch.slot(row), batch.produced_at(row));
  });
}

void RateLimiter::ring(std::span<const Slot> slots) {
  react(context().moments(keys(), slots), [&](size_t row) {
    on_time(slots[row]);
    const bool repeats = rate_.pick == OutputRate::snapshot;
    set_alarm(slots[row], repeats ? runaway_.turn_of(slots[row], rate_.every) : context().now);
  });
}

void RateLimiter::react(const Batch& causes, const std::function<void(size_t)>& handle) {
  for (cause_ = 0; cause_ < causes.size; ++cause_) handle(cause_);
  if (passed_.empty()) return;
  Batch bare = causes;
  bare.columns = {};
  Batch batch = bare.select(causes_, arena());
  if (!batch.chunks) batch.chunks = tabulate(batch.size, arena(), [&](size_t i) { return causes_[i]; });
  const std::span<const Column> columns = read_passed();
  batch.columns = columns.first(expired_column_ - selection_.hidden);
  batch.times = tabulate(batch.size, arena(), [&](size_t i) { return held_.store.time(passed_[i]); });
  batch.kinds = tabulate(batch.size, arena(), [expired = columns[expired_column_].as<bool>()](size_t i) {
    return expired[i] ? EventKind::expired : EventKind::current;
  });
  passed_.clear(), causes_.clear();
  if (!having_column_) return emit(batch);
  emit(batch.select(
      rows_where(batch.size, arena(), [passes = columns[*having_column_].as<bool>()](size_t i) { return passes[i]; }),
      arena()));
}

std::span<const Column> RateLimiter::read_passed() {
  return make_columns(mark_column_, arena(),
                      [&](size_t column) { return held_.store.read(passed_, column, false, arena()); });
}

Time RateLimiter::due(Slot slot, Time now) const {
  return after(now, rate_.every - (now - clocks_[slot].beat) % rate_.every);
}

void RateLimiter::set_alarm(Slot slot, Time now) {
  if (!alarms_ || held_.is_empty(slot)) return;
  now = alarms_->last_turn(now);
  alarms_->set(slot, due(slot, now), now);
}

void RateLimiter::persist(Slot slot, Encoder& archive) {
  archive(clocks_[slot].count, clocks_[slot].beat);
  held_.persist(slot, archive);
}

void RateLimiter::persist(Slot slot, Decoder& archive) {
  archive(clocks_[slot].count, clocks_[slot].beat);
  held_.persist(slot, archive);
  set_alarm(slot, context().now);
}

std::unique_ptr<RateLimiter> make_rate_limiter(Context& context, Keyspace& keys, const query::Query& query,
                                               bool is_windowed) {
  const OutputRate::Pick pick = query.rate.value().pick;
  if (pick == OutputRate::first) return std::make_unique<First>(context, keys, query);
  if (pick == OutputRate::snapshot && is_windowed) return std::make_unique<Snapshot>(context, keys, query);
  return std::make_unique<Gatherer>(context, keys, query);
}

}  // namespace catena::engine
