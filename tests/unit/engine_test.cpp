#include <random>
#include <set>

#include "chains/correlator/live_clock.hpp"
#include "core/engine/keyspace.hpp"
#include "tests/unit/recorder.hpp"

using namespace catena;
using namespace catena::test;

TEST_CASE("a query's callback sees which events expired") {
  Run run("@info(name = 'q') from Trades#window.length(1) select volume insert all events into Out");
  std::vector<EventKind> kinds;
  run.app.on_query("q", [&](const Events& events) {
    for (size_t row = 0; row < events.size; ++row) kinds.push_back(events.kind(row));
  });
  run.send(1, "A", 1, 1);
  run.send(2, "A", 1, 2);
  CHECK(kinds == std::vector{EventKind::current, EventKind::expired, EventKind::current});
  check_contains(error_of([&] { run.app.on_query("other", {}); }), "no query named 'other'");
}

TEST_CASE("a bad value is refused, and costs no other event") {
  Run run("from Trades insert into Out");
  const App::Input input = run.app.input("Trades");
  input.send(0, {std::string("a symbol that is too long to be stored in place"), 1, 1});
  check_contains(error_of([&] { input.send(0, {"B", 1, 1.5}); }), "'volume' must be int, not 1.5");
  check_contains(error_of([&] { input.send(0, {"B", 1, int64_t{1} << 40}); }), "out of range for int");
  check_contains(error_of([&] { input.send(0, {"B", true, 1}); }), "'price' must be double");
  check_contains(error_of([&] { input.send(0, {"B"}); }), "expected 3 values");
  input.send(0, {"C", "2.5", nullptr});
  run.app.flush();
  CHECK(run.outputs["Out"] ==
        Lines{R"(0 ["a symbol that is too long to be stored in place",1.0,1])", R"(0 ["C",2.5,null])"});

  const int wrong[] = {1};
  const Column columns[] = {wrong, wrong, wrong};
  check_contains(error_of([&] { input.send({1, columns}); }), "do not have the types of Trades");
}

TEST_CASE("an expression that fails costs only its event, and a branch not taken cannot fail") {
  App app(R"(define stream S (o object);
             from S#window.length(2) select sum(cast(o, 'int')) as total insert into Totals;
             from S select ifThenElse(instanceOfString(o), cast(o, 'string'), '-') as text insert into Texts;
             from S[instanceOfInteger(o) and cast(o, 'int') > 1] insert into Large)");
  Outputs outputs;
  record(app, outputs);
  for (const Value value : {Value(1), Value("x"), Value(2), Value(4)}) app.input("S").send(0, {value});
  app.flush();
  CHECK(outputs["Totals"] == Lines{"0 [1]", "0 [2]", "0 [6]"});
  CHECK(outputs["Texts"].size() == 4);
  CHECK(outputs["Large"] == Lines{"0 [2]", "0 [4]"});
  CHECK(outputs["failures"] == Lines{R"(cannot cast text to int: {"o":"x"})"});
}

TEST_CASE("feedback runs depth first, and is cut off if it never ends") {
  Run run("from Trades[volume > 0] select symbol, price, volume - 1 as volume insert into Trades");
  run.send(0, "A", 1, 2);
  CHECK(run.outputs["Trades"] == Lines{R"(0 ["A",1.0,1])", R"(0 ["A",1.0,0])"});

  Run forking("from Trades insert into Trades; from Trades insert into Trades");
  forking.send(0, "A", 1, 2);
  REQUIRE(!forking.outputs["failures"].empty());
#ifndef __SANITIZE_ADDRESS__  // whose larger frames reach the limit on the stack first
  check_contains(forking.outputs["failures"][0], "fed back more than 1000 times");
#endif
}

TEST_CASE("a stream with no key goes to every key seen so far") {
  Run run(R"(from Trades[volume == 0] select price insert into Ticks;
             partition with (symbol of Trades) begin
               from Trades[volume > 0] select 0.0 as price insert into #Seen;
               from Ticks select count() as n insert into Out;
             end)");
  for (const auto& [symbol, volume] : {std::pair("B", 1), {"B", 0}, {"A", 1}, {"B", 0}})
    run.app.input("Trades").send(0, {symbol, 1, volume});
  run.app.flush();
  CHECK(run.outputs["Out"] == Lines{"0 [1]", "0 [1]", "0 [2]"});
}

TEST_CASE("streams whose keys have different types meet in one partition") {
  App app(R"(define stream A (id int); define stream B (id string);
             partition with (id of A, id of B) begin
               from A select 1 as one insert into #Both; from B select 1 as one insert into #Both;
               from #Both select count() as n insert into Out;
             end)");
  Outputs outputs;
  record(app, outputs);
  app.input("A").send(0, {7});
  app.input("B").send(0, {"7"});
  app.flush();
  CHECK(outputs["Out"] == Lines{"0 [1]", "0 [2]"});
}

TEST_CASE("aggregates are right where Siddhi's are not") {
  Run forever("from Trades#window.lengthBatch(1) select minForever(volume) as low insert into Out");
  Run sum("from Trades#window.length(2) select sum(price) as total insert into Out");
  Run filtered("from Trades#window.lengthBatch(2)[volume > 1] select count() as n insert into Out");
  for (const auto& [price, volume] : {std::pair(1e18, 1), {1.0, 2}, {2.0, 1}, {3.0, 2}}) {
    for (Run* run : {&forever, &sum, &filtered}) run->send(0, "A", price, volume);
  }
  CHECK(forever.outputs["Out"].back() == "0 [1]");
  CHECK(sum.outputs["Out"].back() == "0 [5.0]");
  CHECK(filtered.outputs["Out"] == Lines{"0 [1]", "0 [1]"});
}

TEST_CASE("a large batch builds its set once") {
  Run run("from Trades#window.lengthBatch(100000) select sizeOfSet(unionSet(createSet(volume))) as n insert into Out");
  for (int volume = 0; volume < 100'000; ++volume) run.send(0, "A", 1, volume);
  CHECK(run.outputs["Out"] == Lines{"0 [100000]"});
}

TEST_CASE("UUIDs differ, and a restored app draws the same ones") {
  const std::string query = "from Trades select UUID() as id insert into Out";
  Run first(query), second(query);
  second.app.restore(first.app.save());
  for (Run* run : {&first, &first, &second, &second}) run->send(0, "A", 1, 1);
  CHECK(first.outputs["Out"][0].size() == std::string(R"(0 [""])").size() + 36);
  CHECK(first.outputs["Out"][0] != first.outputs["Out"][1]);
  CHECK(first.outputs == second.outputs);
}

TEST_CASE("the key table agrees with a map through additions and removals") {
  std::mt19937 random(1);
  engine::KeyTable table;
  std::map<std::string, engine::Slot> model;
  for (int step = 0; step < 50'000; ++step) {
    const std::string key = std::string(random() % 20, '\0') + std::to_string(random() % 300);
    const std::string_view view = key;
    engine::Slot slot = 0;
    table.assign({&view, 1}, &slot);
    REQUIRE(slot == model.emplace(key, slot).first->second);
    REQUIRE(table.key(slot) == key);
    if (random() % 3 == 0) table.remove(slot), model.erase(key);
    REQUIRE(table.size() == model.size());
  }
}

TEST_CASE("keys whose state is empty give their slots back") {
  struct State {
    bool is_kept = false;
    bool is_empty() const { return !is_kept; }
  };
  engine::Keyspace keys(true);
  engine::SlotStates<State> states(keys);
  OwnedArena arena;
  for (int i = 0; i < 100'000; ++i, keys.tidy()) {
    const std::string_view key = arena.copy(std::to_string(i));
    const engine::Slot slot = *keys.assign({&key, 1}, arena);
    states[slot].is_kept = i == 0;
  }
  CHECK(keys.table().slot_limit() < 5000);
  CHECK(keys.table().key(0) == "0");
}

TEST_CASE("the live clock slews towards the wall clock and never goes back") {
  using namespace std::chrono_literals;
  chains::LiveClock clock(0, 1000s, 0s);
  CHECK(clock.now(1001s, 1s) == 1'001'000);
  CHECK(clock.now(5s, 2s) == 1'001'990);
  CHECK(clock.now(9000s, 3s) == 1'003'000);
  CHECK(chains::LiveClock(2'000'000, 1000s, 0s).now(1000s, 0s) == 2'000'000);
}
