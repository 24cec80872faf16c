// Aggregates that are a few running totals. A join can take away rows that it never added, so a count of zero does
// not mean that the other totals are zero.
#include "core/engine/aggregates/aggregate.hpp"
#include "core/engine/aggregates/real_totals.hpp"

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

template <class Running, class Sliding>
std::unique_ptr<Aggregate> make_real(const Expr& call, Keyspace& groups, bool removes) {
  return (removes ? AggregateOf<Recovering<Sliding>>::make : AggregateOf<Running>::make)(call, groups, removes);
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
  if (is_integer(call.type)) return AggregateOf<IntegerSum>::make(call, groups, removes);
  return make_real<RealSum<PreciseSum>, RealSum<ExactSum<2>>>(call, groups, removes);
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
      {{aggregate, "avg", "The mean.", {{"value", takes::number}}, resolve_real},
       make_real<Average<PreciseSum>, Average<ExactSum<2>>>},
      {{aggregate, "stdDev", "The standard deviation of the population.", {{"value", takes::number}}, resolve_real},
       make_real<RunningDeviation, SlidingDeviation>},
      {{aggregate, "and", "Whether all are true.", {{"value", takes::boolean}}, returns<Type::boolean>},
       AggregateOf<Vote<true>>::make},
      {{aggregate, "or", "Whether any is true.", {{"value", takes::boolean}}, returns<Type::boolean>},
       AggregateOf<Vote<false>>::make},
  };
  declare_all(types, catalog);
}

}  // namespace catena::engine
