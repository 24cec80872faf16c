// The states of sum, avg and stdDev over doubles. Where rows expire they are exact, and elsewhere smaller and quicker.
#pragma once

#include <optional>

#include "core/engine/aggregates/exact_sum.hpp"

namespace catena::engine {

// No total of values below `huge`, or of their squares, overflows. Times `shrink`, any finite value is below it.
inline constexpr double huge = 0x1p480, shrink = 0x1p-544;

/// A sum to twice a double's precision.
struct PreciseSum {
  double rounded = 0, dropped = 0;

  void add(double value) { dropped += add_rounded(rounded, value); }
  double value() const { return std::isfinite(rounded) ? rounded + dropped : rounded; }
  bool is_blank() const { return value() == 0; }
  void persist(auto& archive) { archive(rounded, dropped); }
};

template <class Sum>
struct RealSum {
  using Input = double;
  Sum sum;
  int64_t count = 0;

  void add(double value) { sum.add(value), ++count; }
  void remove(double value) {
    sum.add(-value);
    if (--count == 0) sum = {};
  }
  bool is_empty() const { return count == 0 && sum.is_blank(); }
  std::optional<double> result(Arena& /*arena*/) const {
    return count == 0 ? std::nullopt : std::optional(sum.value());
  }
  double result_with(const RealSum& shrunk) const { return sum.value() + shrunk.sum.value() / shrink; }
  void persist(auto& archive) { archive(sum, count); }
};

template <class Sum>
struct Average : RealSum<Sum> {
  using RealSum<Sum>::sum;
  using RealSum<Sum>::count;

  double mean() const { return count == 0 ? 0 : sum.value() / static_cast<double>(count); }
  std::optional<double> result(Arena& /*arena*/) const { return count == 0 ? std::nullopt : std::optional(mean()); }
  double result_with(const Average& shrunk) const {
    const auto all = static_cast<double>(count + shrunk.count);
    return sum.value() / all + shrunk.sum.value() / all / shrink;
  }
};

/// Welford's method.
struct RunningDeviation {
  using Input = double;
  Average<PreciseSum> average;
  PreciseSum scatter;  // the sum of squared distances from the mean

  void add(double value) {
    const double before = average.mean();
    average.add(value);
    if (average.count > 1) scatter.add((value - before) * (value - average.mean()));
  }
  void remove(double /*value*/) {}
  bool is_empty() const { return average.is_empty() && scatter.is_blank(); }
  std::optional<double> result(Arena& /*arena*/) const {
    if (average.count <= 0) return std::nullopt;
    return std::sqrt(std::max(scatter.value(), 0.0) / static_cast<double>(average.count));
  }
  void persist(auto& archive) { archive(average, scatter); }
};

/// Welford's method run backwards would keep the rounding of a value that has left, so this has exact moments.
struct SlidingDeviation {
  Average<ExactSum<2>> average;
  ExactSum<3> squares;

  void add(double value) { average.add(value), squares.add({value, value}); }
  void remove(double value) {
    average.remove(value), squares.add({-value, value});
    if (average.count == 0) squares = {};
  }
  bool is_empty() const { return average.is_empty() && squares.is_blank(); }
  std::optional<double> result(Arena& /*arena*/) const {
    return average.count <= 0 ? std::nullopt : std::optional(std::sqrt(variance()));
  }
  // Chan's rule for joining two populations.
  double result_with(const SlidingDeviation& shrunk) const {
    const auto all = static_cast<double>(average.count + shrunk.average.count);
    const double ours = static_cast<double>(average.count) / all,
                 theirs = static_cast<double>(shrunk.average.count) / all;
    const double gap = shrunk.average.mean() - average.mean() * shrink;
    const double within = ours * variance() * shrink * shrink + theirs * shrunk.variance();
    return std::sqrt(std::max(within + ours * theirs * gap * gap, 0.0)) / shrink;
  }

  void persist(Encoder& archive) { archive(StateMark::moments, average, squares); }
  void persist(Decoder& archive) {
    if (take_mark(StateMark::moments, archive)) return archive(average, squares);
    PreciseSum scatter;  // as RunningDeviation saves it
    archive(average, scatter);
    const auto [high, low] = average.sum.leading_parts();
    const double mean = average.mean(), excess = std::fma(-mean, static_cast<double>(average.count), high) + low;
    squares.add({mean, high}), squares.add({mean, low + excess}), squares.add(scatter.value());
  }

 private:
  // n Σx² - (Σx)² can cancel twice a double's digits, so it is worked out to three times as many.
  double variance() const {
    if (average.count <= 1) return 0;
    const auto n = static_cast<double>(average.count);
    const auto [s0, s1] = average.sum.leading_parts();
    const auto [q0, q1, q2] = squares.leading_parts();
    const ExactProduct a(n, q0), b(-s0, s0), c(n, q1), d(-2 * s0, s1);
    PreciseSum total{a.rounded + b.rounded, c.dropped + d.dropped + n * q2 - s1 * s1};
    total.add(a.dropped), total.add(b.dropped), total.add(c.rounded), total.add(d.rounded);
    return std::max(total.value(), 0.0) / (n * n);
  }
};

/// No subtraction undoes an overflow, an infinity or a NaN, so where rows expire, what could cause one is kept apart.
template <class Total>
class Recovering {
 public:
  using Input = double;

  void add(double value) { std::abs(value) < huge ? ordinary_.add(value) : count_outlier(value, 1); }
  void remove(double value) { std::abs(value) < huge ? ordinary_.remove(value) : count_outlier(value, -1); }
  bool is_empty() const { return ordinary_.is_empty() && !outliers_; }
  std::optional<double> result(Arena& arena) const {
    return outliers_ ? result_with_outliers(arena) : ordinary_.result(arena);
  }

  void persist(Encoder& archive) {
    if (outliers_ && outliers_->has_infinities()) archive(StateMark::infinities, outliers_->above, outliers_->below);
    if (outliers_ && !outliers_->shrunk.is_empty()) archive(StateMark::shrunk, outliers_->shrunk);
    archive(ordinary_);
  }
  void persist(Decoder& archive) {
    if (take_mark(StateMark::infinities, archive)) archive(outliers().above, outliers().below);
    if (take_mark(StateMark::shrunk, archive)) archive(outliers().shrunk);
    archive(ordinary_);
  }

 private:
  struct Outliers {
    int32_t above = 0, below = 0;  // infinities; a NaN counts as both
    Total shrunk;                  // huge values

    bool has_infinities() const { return above != 0 || below != 0; }
  };

  Outliers& outliers() { return *(outliers_ ? outliers_ : outliers_ = std::make_unique<Outliers>()); }

  [[gnu::cold]] void count_outlier(double value, int step) {
    auto& [above, below, shrunk] = outliers();
    if (!std::isfinite(value)) {
      above += value < 0 ? 0 : step;
      below += value > 0 ? 0 : step;
    } else if (step > 0) {
      shrunk.add(value * shrink);
    } else if (!shrunk.is_empty()) {
      shrunk.remove(value * shrink);
    } else {
      ordinary_.remove(value);  // saved state may have it there
    }
    if (!outliers_->has_infinities() && shrunk.is_empty()) outliers_.reset();
  }

  [[gnu::cold]] std::optional<double> result_with_outliers(Arena& arena) const {
    const auto& [above, below, shrunk] = *outliers_;
    if (above <= 0 && below <= 0) return shrunk.is_empty() ? ordinary_.result(arena) : ordinary_.result_with(shrunk);
    return std::same_as<Total, SlidingDeviation> || (above > 0 && below > 0) ? NAN : above > 0 ? INFINITY : -INFINITY;
  }

  Total ordinary_;
  std::unique_ptr<Outliers> outliers_;
};

}  // namespace catena::engine
