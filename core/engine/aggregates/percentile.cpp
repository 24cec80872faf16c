// math:percentile. It keeps its place among the sorted values, so an event costs the logarithm of their number.
#include <cmath>
#include <numeric>

#include "core/engine/aggregates/configured_aggregate.hpp"

namespace catena::engine {
namespace {

using namespace query;

struct Percentile {
  struct State {
    std::map<double, int64_t> counts;
    int64_t size = 0;
    double place = 0;
    int64_t below_place = 0;

    void count(Value value, int64_t change) {
      if (value.is_null() || std::isnan(value.real())) return;
      const auto entry = counts.try_emplace(value.real()).first;
      if (entry->second + change >= 0) {
        size += change;
        below_place += entry->first < place ? change : 0;
      }
      if ((entry->second += change) <= 0) counts.erase(entry);
    }
    /// Ranks start at 1.
    double at_rank(int64_t rank) {
      auto entry = counts.lower_bound(place);
      while (below_place >= rank) below_place -= (--entry)->second;
      while (below_place + entry->second < rank) below_place += entry++->second;
      return place = entry->first;
    }
    bool is_empty() const { return size == 0; }
    void persist(auto& archive) { archive(counts, size, place, below_place); }
  };

  Percentile(const Expr& call, bool /*removes*/) : percent(call.operands[1].constant.real) {}

  static void add(State& state, Value value, Arena& /*arena*/) { state.count(value, 1); }
  static void remove(State& state, Value value, Arena& /*arena*/) { state.count(value, -1); }
  Value result(State& state, Arena& /*arena*/) const {
    if (state.is_empty()) return {};
    const double exact = percent * static_cast<double>(state.size) / 100;
    const int64_t rank = std::clamp<int64_t>(std::llround(exact), 1, state.size);
    const double value = state.at_rank(rank);
    const bool is_between = exact == static_cast<double>(rank) && rank < state.size;
    return is_between ? std::midpoint(value, state.at_rank(rank + 1)) : value;
  }

  double percent;
};

void resolve(Expr& call) {
  call.type = Type::float64;
  for (Expr& operand : call.operands) widen(operand, Type::float64);
  const Expr& percent = call.operands[1];
  if (!(percent.constant.real > 0 && percent.constant.real <= 100))
    throw Mistakes(percent.at, "this must be above 0, and 100 at most");
}

}  // namespace

void declare_percentile(Catalog& catalog) {
  static const AggregateType percentile = {
      {Declaration::aggregate,
       "math:percentile",
       "The value at the nearest rank, as a double. If the rank is exact, the mean of that value and the next.",
       {{"value", takes::number}, {"percent", takes::number, Parameter::constant}},
       resolve},
      make_configured<Percentile>};
  catalog.push_back(&percentile);
}

}  // namespace catena::engine
