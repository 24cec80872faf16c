// Aggregates that remember each different value.
#include "core/engine/aggregates/aggregate.hpp"

namespace catena::engine {
namespace {

using namespace query;

// Ordered, so that the members of a set come out the same after a restart.
struct Tally {
  std::map<std::string, int64_t, std::less<>> counts;

  void count(std::string_view key, int64_t change) {
    auto entry = counts.lower_bound(key);
    if (entry == counts.end() || entry->first != key) entry = counts.emplace_hint(entry, key, 0);
    if ((entry->second += change) <= 0) counts.erase(entry);
  }
  bool is_empty() const { return counts.empty(); }
  void persist(auto& archive) { archive(counts); }
};

struct DistinctCount : Tally {
  using Input = std::string_view;

  static Column prepare(const Column& argument, size_t size, Arena& arena) {
    return encode_keys({&argument, 1}, size, arena).data();
  }
  void add(std::string_view key) { count(key, 1); }
  void remove(std::string_view key) { count(key, -1); }
  std::optional<int64_t> result(Arena& /*arena*/) const { return static_cast<int64_t>(counts.size()); }
};

struct UnionSet : Tally {
  using Input = Value;

  void count_members(Value set, int64_t change) {
    Buffer member;
    for (const Value& each : set.is(Kind::list) ? set.items() : std::span<const Value>(&set, 1)) {
      member.clear();
      Encoder(member).value(each);
      count(member.view(), change);
    }
  }
  void add(Value set) { count_members(set, 1); }
  void remove(Value set) { count_members(set, -1); }
  std::optional<Value> result(Arena& arena) const {
    const auto members = arena.allocate<Value>(counts.size());
    std::ranges::transform(counts, members.begin(),
                           [&](const auto& entry) { return Decoder(arena.copy(entry.first)).value(arena); });
    return Value::list(members);
  }
};

}  // namespace

void declare_distinct(Catalog& catalog) {
  static const AggregateType types[] = {
      {{Declaration::aggregate,
        "distinctCount",
        "The number of different values, with null as one of them.",
        {{"value", takes::any}},
        returns<Type::int64>},
       AggregateOf<DistinctCount>::make},
      {{Declaration::aggregate, "unionSet", "The union of sets.", {{"set", takes::object}}, returns<Type::object>},
       AggregateOf<UnionSet>::make},
  };
  declare_all(types, catalog);
}

}  // namespace catena::engine
