// Windows that hold the latest event of each frequent key. Their sweeps over all keys are paid for by the events
// between.
#include <cmath>

#include "core/engine/windows/row_notes.hpp"

namespace catena::engine {
namespace {

using namespace query;

template <class Tally>
struct Counting : UniqueRows {
  explicit Counting(size_t settings) : settings(settings) {}

  void note(const Arrivals& arrivals) {
    const std::span<const Column> key = arrivals.arguments.subspan(settings);
    note_keys(arrivals, key.empty() ? arrivals.batch.columns : key);
    for (const RowId row : arrivals.rows) tallies.add(row) = {};
  }
  void persist_notes(SlidingState& state, auto& archive, const RowStore& rows) {
    for_each_row(state.shown, rows, [&](RowId row) { archive(tallies[row]); });
  }
  void on_load(SlidingState& state, WindowOutput& out) { mend(state.shown, out.rows); }

  /// The row inherits the tally of the one with its key, which leaves.
  void succeed(SlidingState& state, RowId row, bool was_shown, WindowOutput& out) {
    const RowId old = remove(state.shown, holder(row), out.rows);
    tallies[row] = tallies[old];
    (out.is_mirrored && was_shown) ? out.expire(old) : out.discard(old);
  }

  size_t settings;
  ByRow<Tally> tallies;
};

// The algorithm of Misra and Gries.
struct Frequent : Counting<int64_t> {
  using State = SlidingState;

  explicit Frequent(const Expr& call) : Counting(1), length(setting(call, 0)) {}

  void on_event(State& state, RowId row, WindowOutput& out) {
    if (holder(row) != 0) {
      succeed(state, row, true, out);
    } else if (state.shown.size >= length) {
      for_each_row(state.shown, out.rows, [&](RowId held) {
        if (--tallies[held] == 0) out.expire(remove(state.shown, held, out.rows));
      });
      if (state.shown.size >= length) return out.discard(row);
    }
    ++tallies[row];
    push(state.shown, row, out.rows);
    out.current(row);
  }

  int64_t length;
};

struct LossyTally {
  int64_t count = 0, missed = 0;  // `missed` is the most that may have come before counting began
  bool is_shown = false;

  void persist(auto& archive) { archive(count, missed, is_shown); }
};

bool has_error(const Expr& call) { return call.operands.size() > 1 && call.operands[1].op == Op::constant; }

// The lossy counting of Manku and Motwani.
struct LossyFrequent : Counting<LossyTally> {
  struct State : SlidingState {
    int64_t total = 0;

    bool is_empty() const { return total == 0; }
    void persist(auto& archive, auto& rows) { SlidingState::persist(archive, rows), archive(total); }
  };

  explicit LossyFrequent(const Expr& call) : Counting(has_error(call) ? 2 : 1) {
    const double support = call.operands[0].constant.real;
    const double error = has_error(call) ? call.operands[1].constant.real : support / 10;
    least_share = support - error;
    bucket_width = static_cast<int64_t>(std::min(std::ceil(1 / std::abs(error)), 1e18));
  }

  bool shows(RowId row) const { return tallies[row].is_shown; }

  void on_event(State& state, RowId row, WindowOutput& out) {
    const int64_t past_buckets = state.total++ / bucket_width;
    LossyTally& tally = tallies[row];
    tally.missed = past_buckets;
    if (holder(row) != 0) succeed(state, row, shows(holder(row)), out);
    push(state.shown, row, out.rows);
    tally.is_shown = static_cast<double>(++tally.count) >= least_share * static_cast<double>(state.total);
    if (tally.is_shown) out.current(row);

    if (state.total % bucket_width != 0) return;
    for_each_row(state.shown, out.rows, [&](RowId held) {
      if (tallies[held].count + tallies[held].missed > past_buckets + 1) return;
      remove(state.shown, held, out.rows);
      shows(held) || !out.is_mirrored ? out.expire(held) : out.discard(held);
    });
  }

  double least_share;
  int64_t bucket_width;
};

void resolve_shares(Expr& call) {
  for (Expr& share : std::span(call.operands).first(has_error(call) ? 2 : 1)) {
    if (is_number(share.type)) widen(share, Type::float64);
    if (!is_number(share.type) || share.constant.real < 0 || share.constant.real > 1)
      throw Mistakes(share.at, "this must be a share of all events, from 0 to 1");
  }
}

}  // namespace

void declare_frequent(Catalog& catalog) {
  constexpr Parameter keys{"key", takes::any, Parameter::optional | Parameter::repeated};
  static const WindowType types[] = {
      {{Declaration::window,
        "frequent",
        "Holds the latest event of each of the `length` most frequent keys, roughly. By default the key is all "
        "attributes.",
        {parameters::length, keys},
        argument_at_least<0, 1>},
       WindowType::shuffling,
       WindowOf<Frequent>::make},
      {{Declaration::window,
        "lossyFrequent",
        "Holds the latest event of each key that has at least the share `support` of all events, give or take `error`.",
        {{"support", takes::number, Parameter::constant},
         {"error", takes::number, parameters::optional_constant},
         keys},
        resolve_shares},
       WindowType::shuffling,
       WindowOf<LossyFrequent>::make}};
  declare_all(types, catalog);
}

}  // namespace catena::engine
