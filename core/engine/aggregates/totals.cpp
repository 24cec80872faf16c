// Aggregates that are a few running totals. A join can take away rows that it never added, so a count of zero does
// not mean that the other totals are zero.
#include <cmath>

#include "core/engine/aggregates/aggregate.hpp"

namespace catena::engine {
namespace {

using namespace query;

struct Count {
  using Input = bool;
  int64_t count = 0;

  static Column prepare(const Column& /*argument*/, size_t size, Arena& arena) {
    return tabulate(size, arena, [](size_t) { return true; });
  }
  void add(bool /*unused*/) { ++count; }
  void remove(bool /*unused*/) { --count; }
  bool is_empty() const { return count == 0; }
  std::optional<int64_t> result(Arena& /*arena*/) const { return count; }
  void persist(auto& archive) { archive(count); }
};

struct IntegerSum {
  using Input = int64_t;
  uint64_t sum = 0;  // wraps around, as in Java
  int64_t count = 0;

  void add(int64_t value) { sum += value, ++count; }
  void remove(int64_t value) { sum -= value, --count; }
  bool is_empty() const { return count == 0 && sum == 0; }
  std::optional<int64_t> result(Arena& /*arena*/) const {
    return count == 0 ? std::nullopt : std::optional(static_cast<int64_t>(sum));
  }
  void persist(auto& archive) { archive(sum, count); }
};

// No total of values below `huge`, or of their squares, overflows. Times `shrink`, any finite value is below it.
constexpr double huge = 0x1p480, shrink = 0x1p-544;

// A sum that keeps what rounding drops (Knuth's two-sum), so that a large value leaves no trace once it has expired.
struct PreciseSum {
  double rounded = 0, dropped = 0;

  void add(double value) {
    const double sum = rounded + value, part = sum - rounded;
    dropped += (rounded - (sum - part)) + (value - part);
    rounded = sum;
  }
  double value() const { return std::isfinite(rounded) ? rounded + dropped : rounded; }
  void persist(auto& archive) { archive(rounded, dropped); }
};

struct RealSum {
  using Input = double;
  PreciseSum sum;
  int64_t count = 0;

  void add(double value) { sum.add(value), ++count; }
  void remove(double value) {
    sum.add(-value);
    if (--count == 0) sum = {};
  }
  bool is_empty() const { return count == 0 && sum.value() == 0; }
  std::optional<double> result(Arena& /*arena*/) const {
    return count == 0 ? std::nullopt : std::optional(sum.value());
  }
  double result_with(const RealSum& shrunk) const { return sum.value() + shrunk.sum.value() / shrink; }
  void persist(auto& archive) { archive(sum, count); }
};

struct Average : RealSum {
  double mean() const { return count == 0 ? 0 : sum.value() / static_cast<double>(count); }
  std::optional<double> result(Arena& /*arena*/) const { return count == 0 ? std::nullopt : std::optional(mean()); }
  double result_with(const Average& shrunk) const {
    const auto all = static_cast<double>(count + shrunk.count);
    return sum.value() / all + shrunk.sum.value() / all / shrink;
  }
};

// Welford's method, which also runs backwards.
struct StandardDeviation {
  using Input = double;
  Average average;
  PreciseSum squares;

  void add(double value) {
    const double before = average.mean();
    average.add(value);
    if (average.count > 1) squares.add((value - before) * (value - average.mean()));
  }
  void remove(double value) {
    const double before = average.mean();
    average.remove(value);
    squares.add((before - value) * (value - average.mean()));
    if (average.count <= 1) squares = {};
  }
  bool is_empty() const { return average.is_empty() && squares.value() == 0; }
  std::optional<double> result(Arena& /*arena*/) const {
    if (average.count <= 0) return std::nullopt;
    return std::sqrt(std::max(squares.value(), 0.0) / static_cast<double>(average.count));
  }
  // Chan's rule for joining two populations.
  double result_with(const StandardDeviation& shrunk) const {
    const auto ours = static_cast<double>(average.count), theirs = static_cast<double>(shrunk.average.count);
    const double gap = shrunk.average.mean() - average.mean() * shrink, between = ours * theirs / (ours + theirs);
    const double all_squares = squares.value() * shrink * shrink + shrunk.squares.value() + gap * gap * between;
    return std::sqrt(std::max(all_squares, 0.0) / (ours + theirs)) / shrink;
  }
  void persist(auto& archive) { archive(average, squares); }
};

// No subtraction undoes an overflow, an infinity or a NaN, so where rows expire, what could cause one is kept apart.
template <class Total>
struct Recovering {
  using Input = double;
  struct Outliers {
    int32_t above = 0, below = 0;  // infinities; a NaN counts as both
    Total shrunk;                  // huge values

    bool has_infinities() const { return above != 0 || below != 0; }
  };
  // NaNs that no arithmetic gives. Each comes before a part of the outliers, which is saved only if it is there.
  static constexpr uint64_t infinities_mark = 0x7FF8'CA7E'0000'0001, shrunk_mark = infinities_mark + 1;

  Total ordinary;
  std::unique_ptr<Outliers> outliers;

  void add(double value) { std::abs(value) < huge ? ordinary.add(value) : count_outlier(value, 1); }
  void remove(double value) { std::abs(value) < huge ? ordinary.remove(value) : count_outlier(value, -1); }
  bool is_empty() const { return ordinary.is_empty() && !outliers; }
  std::optional<double> result(Arena& arena) const {
    return outliers ? result_with_outliers(arena) : ordinary.result(arena);
  }

  void persist(Encoder& archive) {
    if (outliers && outliers->has_infinities()) archive(infinities_mark, outliers->above, outliers->below);
    if (outliers && !outliers->shrunk.is_empty()) archive(shrunk_mark, outliers->shrunk);
    archive(ordinary);
  }
  void persist(Decoder& archive) {
    const auto takes = [&](uint64_t mark) {
      return Decoder(archive).read<uint64_t>() == mark && archive.read<uint64_t>() == mark;
    };
    Outliers saved;
    if (takes(infinities_mark)) archive(saved.above, saved.below);
    if (takes(shrunk_mark)) archive(saved.shrunk);
    archive(ordinary);
    keep(saved);
  }

 private:
  [[gnu::cold]] void count_outlier(double value, int step) {
    Outliers next = outliers ? *outliers : Outliers();
    if (!std::isfinite(value)) {
      next.above += value < 0 ? 0 : step;
      next.below += value > 0 ? 0 : step;
    } else if (step > 0) {
      next.shrunk.add(value * shrink);
    } else if (!next.shrunk.is_empty()) {
      next.shrunk.remove(value * shrink);
    } else {
      ordinary.remove(value);  // saved state may have it there
    }
    keep(next);
  }

  void keep(const Outliers& next) {
    outliers = next.has_infinities() || !next.shrunk.is_empty() ? std::make_unique<Outliers>(next) : nullptr;
  }

  [[gnu::cold]] std::optional<double> result_with_outliers(Arena& arena) const {
    const auto& [above, below, shrunk] = *outliers;
    if (above <= 0 && below <= 0) return shrunk.is_empty() ? ordinary.result(arena) : ordinary.result_with(shrunk);
    return std::same_as<Total, StandardDeviation> || (above > 0 && below > 0) ? NAN : above > 0 ? INFINITY : -INFINITY;
  }
};

template <class Total>
std::unique_ptr<Aggregate> make_real(const Expr& call, Keyspace& groups, bool removes) {
  return (removes ? AggregateOf<Recovering<Total>>::make : AggregateOf<Total>::make)(call, groups, removes);
}

template <bool needs_all>
struct Vote {
  using Input = bool;
  int64_t ayes = 0, noes = 0;

  void add(bool value) { ++(value ? ayes : noes); }
  void remove(bool value) { --(value ? ayes : noes); }
  bool is_empty() const { return ayes == 0 && noes == 0; }
  std::optional<bool> result(Arena& /*arena*/) const { return ayes > 0 && !(needs_all && noes > 0); }
  void persist(auto& archive) { archive(ayes, noes); }
};

void resolve_sum(Expr& call) {
  call.type = is_integer(call.operands[0].type) ? Type::int64 : Type::float64;
  widen(call.operands[0], call.type);
}

void resolve_real(Expr& call) {
  call.type = Type::float64;
  widen(call.operands[0], call.type);
}

std::unique_ptr<Aggregate> make_sum(const Expr& call, Keyspace& groups, bool removes) {
  return (is_integer(call.type) ? AggregateOf<IntegerSum>::make : make_real<RealSum>)(call, groups, removes);
}

}  // namespace

void declare_totals(Catalog& catalog) {
  constexpr auto aggregate = Declaration::aggregate;
  static const AggregateType types[] = {
      {{aggregate,
        "count",
        "The number of events.",
        {{"ignored", takes::any, Parameter::optional}},
        returns<Type::int64>},
       AggregateOf<Count>::make},
      {{aggregate, "sum", "The total, as a long or a double.", {{"value", takes::number}}, resolve_sum}, make_sum},
      {{aggregate, "avg", "The mean.", {{"value", takes::number}}, resolve_real}, make_real<Average>},
      {{aggregate, "stdDev", "The standard deviation of the population.", {{"value", takes::number}}, resolve_real},
       make_real<StandardDeviation>},
      {{aggregate, "and", "Whether all are true.", {{"value", takes::boolean}}, returns<Type::boolean>},
       AggregateOf<Vote<true>>::make},
      {{aggregate, "or", "Whether any is true.", {{"value", takes::boolean}}, returns<Type::boolean>},
       AggregateOf<Vote<false>>::make},
  };
  declare_all(types, catalog);
}

}  // namespace catena::engine
