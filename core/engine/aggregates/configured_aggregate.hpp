// An aggregate whose logic depends on its call's constants, which the State of each group should not repeat.
//
//   Logic(const Expr& call, bool removes);   struct State { bool is_empty() const; void persist(auto& archive); };
//   void add(State&, Value, Arena&);  void remove(State&, Value, Arena&);  Value result(State&, Arena&);
#pragma once

#include "core/engine/aggregates/aggregate.hpp"
#include "core/engine/functions/adapter.hpp"

namespace catena::engine {

template <class Logic>
class ConfiguredAggregate final : public Aggregate {
 public:
  ConfiguredAggregate(const query::Expr& call, Keyspace& groups, bool removes)
      : Aggregate(groups), logic_(call, removes), type_(call.type), states_(groups) {}

  void update(Work& work, size_t begin, size_t end, Arena& arena) override {
    const Value* const results = tabulate(end - begin, arena, [&](size_t i) {
      const size_t row = begin + i;
      auto& state = states_[work.groups[row]];
      const bool has_expired = work.kinds && work.kinds[row] == EventKind::expired;
      has_expired ? logic_.remove(state, work.input.at(row), arena) : logic_.add(state, work.input.at(row), arena);
      return !work.wanted || work.wanted[row] ? logic_.result(state, arena) : Value();
    });
    const Column column = unbox(results, end - begin, type_, arena);
    const size_t width = width_of(type_);
    std::memcpy(static_cast<char*>(work.results) + begin * width, column.values, (end - begin) * width);
    for (size_t row = begin; row < end; ++row) work.has_nulls |= work.nulls[row] = column.is_null(row - begin);
  }

  void reset(Slot group) override { states_.clear(group); }

 private:
  bool has_state(Slot slot) const override { return !states_[slot].is_empty(); }
  void persist(Slot slot, Encoder& archive) override { archive(states_[slot]); }
  void persist(Slot slot, Decoder& archive) override { archive(states_[slot]); }

  Logic logic_;
  Type type_;
  SlotStates<typename Logic::State> states_;
};

template <class Logic>
std::unique_ptr<Aggregate> make_configured(const query::Expr& call, Keyspace& groups, bool removes) {
  return std::make_unique<ConfiguredAggregate<Logic>>(call, groups, removes);
}

}  // namespace catena::engine
