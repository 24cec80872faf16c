#include "chains/runtime/service.hpp"
#include "core/support/text.hpp"
#include "tests/unit/helpers.hpp"

using namespace catena;
using namespace catena::chains;
using namespace catena::test;

TEST_CASE("a program creates and destroys chains from a definition") {
  const TemporaryFolder folder;
  const std::string chains = folder.write("chains.yaml", R"(
dynamicChains:
  reader: [apama.eventMap: {defaultEventType: In}, jsonCodec, fileTransport: {read: "@{path}"}]
  writer: [apama.eventMap, jsonCodec, fileTransport: {write: "@{path}"}]
)");
  const std::string app = folder.write("app.siddhi", "define stream In (n long); from In insert into Out;");
  const std::string in = folder.write("in.jsonl", "{\"n\":1}\n"), out = folder.path + "/out.jsonl";
  OwnedArena arena;
  Runtime runtime;
  Service service(runtime, folder.path + "/state");
  service.start(Deployment::load({{chains, app}, {}}, runtime), {});

  service.create_chain("sink", "writer", arena.map({{"path", out}}), {"Out"});
  CHECK_THROWS(service.create_chain("sink", "writer", arena.map({{"path", out}})));
  CHECK_THROWS(service.create_chain("other", "absent"));
  service.create_chain("source", "reader", arena.map({{"path", in}}));
  while (!service.inputs_have_ended()) std::this_thread::yield();
  service.destroy_chain("source");
  CHECK_THROWS(service.destroy_chain("source"));
  service.stop([] { return false; });
  CHECK(read_user_file(out) == "{\"n\":1}\n");
}
