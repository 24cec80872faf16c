// Runs the trades sample in this process, and counts calls to the allocator on all of its threads.
#include <arpa/inet.h>
#include <sys/socket.h>

#include "chains/runtime/service.hpp"
#include "core/support/http/listener.hpp"
#include "core/support/text.hpp"
#include "tests/unit/helpers.hpp"

using namespace catena;
using namespace catena::chains;
using namespace catena::test;

namespace {

std::atomic<size_t> allocations = 0;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_counting = false;  // the sanitizers have their own allocator, but the threads are worth their check
#else
constexpr bool is_counting = true;
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_realloc(void* old, size_t size);
[[gnu::visibility("default")]] void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
[[gnu::visibility("default")]] void* realloc(void* old, size_t size) noexcept {
  return ++allocations, __libc_realloc(old, size);
}
}
#endif

class Client {
 public:
  explicit Client(uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0), "client") {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    REQUIRE(::connect(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }

  bool post(const std::string& request) {
    socket_.write(request);
    for (reply_.clear(); !reply_.view().ends_with("\r\n\r\n") && socket_.read(reply_, 4096) > 0;) continue;
    return reply_.view().starts_with("HTTP/1.1 202");
  }

 private:
  File socket_;
  Buffer reply_;
};

std::string request_of(size_t events) {
  std::string body;
  for (size_t i = 0; i < events; ++i)
    body +=
        fmt::format(R"({}{{"symbol":"a rather long symbol {}","price":{},"volume":1}})", i == 0 ? '[' : ',', i % 50, i);
  return fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}]", body.size() + 1, body);
}

}  // namespace

TEST_CASE("once warm, the trades chain allocates nothing for each message") {
  const TemporaryFolder folder;
  const std::string address = http::local_address(http::listen_on("127.0.0.1", 0)[0]), port(split(address, ':')[1]);
  std::string chains = read_user_file(CATENA_SAMPLES "/trades/trades.yaml");
  chains.replace(chains.find("\"-\""), 3, folder.path + "/out.jsonl");
  Runtime runtime;
  Service service(runtime, folder.path + "/state");
  service.start(
      Deployment::load(
          {{folder.write("trades.yaml", chains), CATENA_SAMPLES "/trades/trades.siddhi"}, {"PORT=" + port}}, runtime),
      {});

  Client client(parse_number<uint16_t>(port).value_or(0));
  const auto outbox =
      runtime.sequencer->with_correlator([](Correlator& correlator) { return correlator.outbox("results"); });
  constexpr size_t requests = 40, few = 10, many = 1000;
  const auto count = [&](const std::string& request) {
    const size_t before = allocations;
    for (size_t i = 0; i < requests; ++i) REQUIRE(client.post(request));
    while (!outbox->is_empty()) std::this_thread::yield();
    return allocations - before;
  };
  count(request_of(many));
  const size_t for_few = count(request_of(few)), for_many = count(request_of(many));
  service.stop([] { return false; });

  // A batch of output takes a few allocations. A hundred times the messages take no more.
  CHECK((for_few > 0) == is_counting);
  CHECK(for_few <= 8 * requests);
  CHECK(for_many <= 8 * requests);
  CHECK(std::ranges::count(read_user_file(folder.path + "/out.jsonl"), '\n') == requests * (2 * many + few));
}
