// Seeded apps and events for the property tests.
#pragma once

#include <random>

#include "tests/unit/recorder.hpp"

namespace catena::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 random_;
};

struct Trade {
  Time time;
  Value symbol, price, volume;

  static Trade after(Time time, Dice& dice) {
    const Value symbol = dice.pick<Value>({"A", "B", "C", "a symbol too long to store in place", nullptr});
    const Value price = dice.below(12) == 0 ? Value() : Value(static_cast<double>(dice.below(400)) / 4);
    return {time + dice.pick({0, 0, 0, 1, 3, 10, 40}), symbol, price, dice.below(8)};
  }
  void add_to(App& app) const { app.input("Trades").send(time, {symbol, price, volume}); }
};

/// A query whose input and output both have the attributes of Trades.
struct RandomQuery {
  RandomQuery(Dice& dice, const std::string& input, std::string output) : target(std::move(output)) {
    partition = dice.pick({"", "", "symbol", "volume % 3", "volume < 5 as 'low' or volume > 2 as 'high'"});
    if (!partition.empty()) partition += " of " + input;
    from = input + dice.pick({"", "", "[price > 20]", "[symbol != 'B']"});
    from += dice.pick({"", "#window.length(3)", "#window.length(0)", "#window.lengthBatch(3)",
                       "#window.lengthBatch(2, true)", "#window.time(25)", "#window.timeBatch(30)",
                       "#window.timeBatch(20, 7)", "#window.timeBatch(20, true)"});
    from += dice.pick({"", "", "", "[volume != 3]"});
    price = dice.pick({"price", "price * 2", "sum(price)", "avg(price)", "min(price)", "max(price) + count()",
                       "stdDev(price)", "maxForever(price)", "1.0 * distinctCount(symbol)"});
    tail = dice.pick({"", "", " group by symbol", " group by symbol, volume"});
    tail += dice.pick({"", "", " having price > 30"});
    tail += dice.pick({"", "", " order by price desc, volume limit 2", " offset 1"});
    tail += dice.pick({" insert into ", " insert into ", " insert all events into ", " insert expired events into "});
  }

  std::string text(const std::string& more_columns = "") const {
    const std::string query =
        fmt::format("from {} select symbol, {} as price, volume{}{}{};\n", from, price, more_columns, tail, target);
    return partition.empty() ? query : fmt::format("partition with ({}) begin {} end;\n", partition, query);
  }

  std::string partition, from, price, tail, target;
};

}  // namespace catena::test
