// What a correlator keeps of chains that are gone.
#include "chains/correlator/correlator.hpp"
#include "chains/correlator/outbox_entry.hpp"
#include "tests/unit/helpers.hpp"

using namespace catena;
using namespace catena::chains;
using namespace catena::test;

namespace {

struct Host {
  TemporaryFolder parent;
  state::Folder folder = state::Folder::acquire(parent.path + "/state");
  Threads threads{1};
  DeadLetters dead_letters{folder.dead_letters(), false};
  Correlator correlator{&folder, dead_letters, threads};

  void recover(std::vector<state::SavedChain> chains) {
    const state::Log journal(folder.journal(), 0);
    correlator.recover({.apps = {}, .chains = std::move(chains)}, folder);
  }

  void receive(std::string_view chain, std::string_view payload) {
    Buffer record;
    Encoder out(record);
    write_message({payload, {}}, out);
    correlator.spool(chain)->append(record.view());
  }
};

state::ChainProfile reader(uint64_t source) { return {fmt::format("reader-{}", source), "file", 0, source, {}}; }

const state::ChainProfile subscriber{"in", "mqtt", 0, 1, {}, {}, false, true};

}  // namespace

TEST_CASE("the positions of removed chains are kept for the last 100 edits, however many each removed") {
  Host host;
  const Time recently = std::time(nullptr) * 1000 - 60'000;
  std::vector<state::SavedChain> chains;
  for (uint64_t i = 0; i < 150; ++i) chains.push_back({reader(i), recently + static_cast<Time>(i), "here", i, {}});
  for (uint64_t i = 1000; i < 1200; ++i) chains.push_back({reader(i), never, "here", i, {}});
  host.recover(chains);
  host.dead_letters.tally({"reader-1000", "jsonCodec", true});
  host.dead_letters.tally({"reader-10000", "jsonCodec", true});

  host.correlator.install({}, {});
  CHECK(host.correlator.chains().size() == 200 + 99);
  const auto origins = host.correlator.predecessors({reader(50), reader(51), reader(1000)});
  CHECK((!origins[0] && origins[1] && origins[2]));
  CHECK(host.dead_letters.errors().size() == 1);
}

TEST_CASE("what a spool holds waits for a rollback, and becomes dead letters when there can be none") {
  Host host;
  SUBCASE("its chain has been gone for a week") {
    host.recover({{subscriber, 0, "", 1, {}}});
    host.receive("in", "unread");
    host.correlator.install({}, {});
    CHECK(host.correlator.chains().empty());
  }
  SUBCASE("its chain gets a transport that has no spool") {
    host.correlator.install({}, {subscriber});
    host.receive("in", "unread");
    host.correlator.install({}, {});
    host.correlator.install({}, {subscriber});
    CHECK(host.dead_letters.count() == 0);
    host.correlator.install({}, {{"in", "file", 0, 2, {}}});
  }
  CHECK(host.dead_letters.count() == 1);
  check_contains(read_user_file(host.folder.dead_letters()), R"("chain":"in","towards":"host","stage":"spool")");
}
