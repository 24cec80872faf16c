// Sums of doubles that lose nothing, so that taking a value away again leaves no trace of it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <span>

#include "core/support/binary.hpp"

namespace catena::engine {

/// Adds `value` to `total`, and returns exactly what rounding has dropped (Knuth's two-sum).
inline double add_rounded(double& total, double value) {
  const double sum = total + value, part = sum - total, dropped = (total - (sum - part)) + (value - part);
  total = sum;
  return dropped;
}

struct ExactProduct {
  ExactProduct(double a, double b) : rounded(a * b), dropped(std::fma(a, b, -rounded)) {}
  double rounded, dropped;
};

/// Moves weight towards the first term without changing the sum. Returns whether any has moved.
inline bool distil(std::span<double> terms) {
  bool has_moved = false;
  for (size_t i = terms.size() - 1; i > 0; --i) {
    const double dropped = add_rounded(terms[i - 1], terms[i]);
    has_moved |= std::exchange(terms[i], dropped) != dropped;
  }
  return has_moved;
}

/// A NaN that no arithmetic gives. In saved state it comes before a part that is not always there.
enum class StateMark : uint64_t { infinities = 0x7FF8'CA7E'0000'0001, shrunk, remainder, moments };

inline bool take_mark(StateMark mark, Decoder& archive) {
  return Decoder(archive).read<StateMark>() == mark && archive.read<StateMark>() == mark;
}

/// Each part keeps what the one before it drops. Only values of wildly different sizes leave a remainder on the heap.
template <size_t width>
class ExactSum {
 public:
  void add(double value) {
    for (double& part : parts_) value = add_rounded(part, value);
    if (value != 0 || remainder_) [[unlikely]]
      rearrange(value);
  }
  void add(ExactProduct product) { add(product.rounded), add(product.dropped); }

  double value() const requires(width == 2) { return parts_[0] + parts_[1]; }
  /// The sum to `width` times a double's precision, largest part first.
  std::array<double, width> leading_parts() const {
    std::array parts = parts_;
    for (size_t pass = 1; pass < width; ++pass) distil(parts);
    return parts;
  }
  bool is_blank() const { return std::ranges::count(parts_, 0.0) == width && !remainder_; }

  void persist(Encoder& archive) const {
    if (remainder_) archive(StateMark::remainder, *remainder_);
    for (const double part : parts_) archive(part);
  }
  void persist(Decoder& archive) {
    if (take_mark(StateMark::remainder, archive)) archive(*(remainder_ = std::make_unique<std::vector<double>>()));
    for (double& part : parts_) archive(part);
  }

 private:
  [[gnu::noinline]] void rearrange(double dropped) {
    if (!std::isfinite(parts_[0])) {  // as saved state may be
      parts_ = {parts_[0]};
      return remainder_.reset();
    }
    if (!remainder_) remainder_ = std::make_unique<std::vector<double>>();
    std::vector<double>& terms = *remainder_;
    terms.insert(terms.begin(), dropped);
    terms.insert(terms.begin(), parts_.begin(), parts_.end());
    for (size_t passes = 2 * terms.size(); passes > 0 && distil(terms);) --passes;
    std::copy_n(terms.begin(), width, parts_.begin());
    terms.erase(terms.begin(), terms.begin() + width);
    std::erase(terms, 0.0);
    if (terms.empty()) remainder_.reset();
  }

  std::array<double, width> parts_{};
  std::unique_ptr<std::vector<double>> remainder_;
};

}  // namespace catena::engine
