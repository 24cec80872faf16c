#include "core/engine/event_buffer.hpp"
#include "core/split/cgroup.hpp"
#include "core/split/layout.hpp"
#include "core/split/parallel_app.hpp"
#include "tests/unit/random_apps.hpp"

using namespace catena;
using namespace catena::test;

namespace {

const std::string inputs = R"(define stream Trades (symbol string, price double, volume int);
                              define stream Quotes (symbol string, price double, volume int);)";

/// Each step is some events of one stream, or with none, a move of the clock.
class Script final : public parallel::ParallelApp::Source {
 public:
  Script(const query::Plan& plan, Dice& dice) {
    const bool is_skewed = dice.below(3) == 0;
    for (Trade trade = Trade::after(0, dice); trade.time < 1500; trade.time += dice.pick({0, 0, 0, 30})) {
      const size_t stream = dice.below(3) == 0 ? 1 : 0;
      EventBuffer& buffer = buffers_.emplace_back(plan.streams[stream].schema);
      for (size_t left = dice.pick({0, 1, 1, 2, 5, 40}); left > 0; --left, trade = Trade::after(trade.time, dice)) {
        const Value symbol = is_skewed && dice.below(10) > 0 ? Value("A") : trade.symbol;
        buffer.add(trade.time - dice.pick({0, 0, 0, 0, 7}), std::array{symbol, trade.price, trade.volume});
      }
      steps.push_back({stream, buffer.events(), buffer.size() == 0 ? trade.time : INT64_MIN});
    }
    steps.push_back({.time = 3000});
  }

  void push(parallel::ParallelApp& app, std::span<const parallel::Step> some) {
    windows_[app.reserve()] = some;
    app.push(*this);
  }

  std::vector<parallel::Step> steps;

 private:
  void unpack(size_t place, std::vector<parallel::Step>& into) override {
    into.assign(windows_[place].begin(), windows_[place].end());
  }
  void finish(size_t /*place*/) override {}

  std::deque<EventBuffer> buffers_;
  std::span<const parallel::Step> windows_[64];
};

// Mostly queries that can be split, some of them in a row or into one stream.
std::string random_app(Dice& dice) {
  std::string text = inputs;
  std::vector<std::string> streams{"Trades", "Trades", "Quotes"};
  for (size_t count = 1 + dice.below(4); count > 0; --count) {
    const std::string input = streams[dice.below(streams.size())], target = dice.pick({"Out", "Mid", "Other"});
    if (input == target || (target != "Out" && std::ranges::count(streams, target) > 0)) continue;
    RandomQuery query(dice, input, dice.pick({"Trades", "Quotes"}), target, RandomQuery::own_state);
    const std::string plain = fmt::format("from {}[volume > 1] select symbol, {} insert into {};", input,
                                          dice.pick({"price, volume", "sum(price) as price, volume group by symbol",
                                                     "max(price) as price, volume group by volume, symbol"}),
                                          target);
    text += query.partition.empty() && dice.below(3) > 0 ? plain : query.text();
    if (target != "Out") streams.push_back(target);
  }
  return text;
}

}  // namespace

TEST_CASE("an app gives the same outputs on any numbers of splitters and processors, and across a change of them") {
  size_t split_apps = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const std::string text = random_app(dice);
    INFO("seed ", seed, "\n", text);
    Outputs want, got;
    App single(text);
    record(single, want);
    Script script(single.plan(), dice);
    for (const parallel::Step& step : script.steps)
      step.events.size > 0 ? single.input(step.stream).send(step.events) : single.advance_to(step.time);
    const parallel::Layout layout(single.plan(), 2);
    split_apps += std::ranges::count(layout.reasons, "") > 0 ? 1 : 0;

    std::optional<state::Snapshot> saved;
    for (std::span<const parallel::Step> rest = script.steps; !rest.empty();) {
      parallel::Workers workers(1 + dice.below(16));
      parallel::ParallelApp app{App(text)};
      if (saved) app.whole().restore(state::load_snapshot(state::to_bytes(*saved).view()));
      record(app, got);
      app.run_on(workers);
      for (size_t windows = 0; !rest.empty() && dice.below(20) > 0; ++windows) {
        if (windows >= dice.below(3)) app.split(1 + dice.below(16));
        const size_t count = std::min(rest.size(), 1 + dice.below(4));
        const parallel::Step& first = rest[0];
        count > 1               ? script.push(app, rest.first(count))
        : first.events.size > 0 ? app.post(first.stream, first.events)
                                : app.advance_to(first.time);
        rest = rest.subspan(count);
      }
      saved = app.save();
      const auto target = [](const state::SavedQuery& query) { return query.identity.target; };
      REQUIRE(std::ranges::equal(saved->queries, single.save().queries, {}, target, target));
    }
    for (Outputs* outputs : {&want, &got}) std::ranges::sort((*outputs)["failures"]);
    REQUIRE(got == want);
  }
  CHECK(split_apps > 300);
}

TEST_CASE("queries are split where their state follows one key") {
  const std::string by_symbol = "partition with (symbol of Mid) begin from Mid select count() as n insert into Out end";
  const std::pair<std::string, std::string> cases[] = {
      {"from Trades[price > 1] insert into Out", ""},
      {"from Trades select sum(price) as total group by symbol, volume insert into Out", ""},
      {"from Trades select str:upper(symbol) as symbol insert into Mid;" + by_symbol, ""},
      {"partition with (symbol of Trades) begin from every a=Trades -> b=Quotes select a.symbol insert into Mid end;" +
           by_symbol,
       ""},
      {"from Trades select sum(price) as total insert into Out", "the aggregate of 'Out' sees all keys"},
      {"from Trades#window.length(5) select sum(price) as total group by symbol insert into Out", "the window of"},
      {"from Trades select symbol, count() as n group by volume insert into Mid;" + by_symbol, "in different ways"},
      {"partition with (symbol of Trades) begin from every a=Trades -> b=Quotes select b.symbol insert into Mid end;" +
           by_symbol,
       "in different ways"},
      {"define stream Times (at long);"
       "partition with (at of Times) begin from Times#window.externalTimeBatch(at, 5, 0, 0, true) select at as symbol "
       "insert into Mid end;" +
           by_symbol,
       "change processors"},
      {"from Trades select symbol, UUID() as id insert into Mid;" + by_symbol, "draws random numbers"},
      {"define table T (symbol string); from Trades select symbol insert into T", "rows that all keys share"},
  };
  for (const auto& [queries, reason] : cases) {
    const App app(inputs + queries);
    const std::string given = parallel::Layout(app.plan(), 4).reasons[0];
    INFO(queries, ": ", given);
    CHECK(given.empty() == reason.empty());
    check_contains(given, reason);
  }
}

TEST_CASE("outputs that wait to be merged never take most of the room in the temporary folder") {
  parallel::OverflowArena arena;
  for (int i = 0; i < 3; ++i) arena.allocate<char>(size_t{4} << 20).back() = 'x';
  const size_t room = std::filesystem::space(std::filesystem::temp_directory_path()).available;
  CHECK_THROWS_AS(arena.allocate<char>(room / 3 * 2), std::bad_alloc);
}

TEST_CASE("the quota of cores is the lowest from the process's cgroup up") {
  const TemporaryFolder folder;
  const std::filesystem::path root = folder.path;
  std::filesystem::create_directories(root / "slice/service");
  const auto cores_of = [&](const char* memberships) {
    std::ofstream(root / "own") << memberships;
    return parallel::cores_in_quota(root / "own", root);
  };
  std::ofstream(root / "slice/service/cpu.max") << "max 100000\n";
  CHECK(cores_of("0::/slice/service\n") == SIZE_MAX);
  std::ofstream(root / "slice/cpu.max") << "250000 100000\n";
  std::ofstream(root / "cpu.max") << "800000 100000\n";
  CHECK(cores_of("1:name=systemd:/\n0::/slice/service\n") == 3);
  CHECK(cores_of("0::/\n") == 8);
  CHECK(cores_of("1:cpu:/slice\n") == 8);
}
