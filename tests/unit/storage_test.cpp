#include "core/state/folder.hpp"
#include "core/state/outbox.hpp"
#include "tests/unit/helpers.hpp"

using namespace catena;
using namespace catena::state;
using namespace catena::test;

namespace {

std::string scan(const std::string& folder) {
  std::string records;
  const std::string error = error_of([&] {
    const LogTail tail = scan_log(folder, 0, [&](std::string_view record) { records += record; });
    records += tail.is_torn ? " torn" : "";
  });
  return error.empty() ? records : error;
}

// Writes a, b, c and d, where the sync after b is the last, and scribbles on one of them.
std::string scan_after_harm(std::optional<size_t> record, size_t offset) {
  const TemporaryFolder folder;
  Log log(folder.path, 0);
  for (const char* each : {"a", "b", "c", "d"}) {
    log.append(each);
    if (*each <= 'b') log.sync();
  }
  if (record) File(list_segments(folder.path)[0].path, O_WRONLY).write_at(*record * framed_size(1) + offset, "\x55");
  return scan(folder.path);
}

}  // namespace

TEST_CASE("a torn tail is cut off, and damage before a sync is reported") {
  CHECK(scan_after_harm(std::nullopt, 0) == "abcd");
  for (size_t offset = 0; offset < framed_size(1); ++offset) {
    CHECK(scan_after_harm(3, offset) == "abc torn");
    CHECK(scan_after_harm(2, offset) == "ab torn");  // a power cut may save a later page and not an earlier one
    check_contains(scan_after_harm(1, offset), fmt::format("is damaged at byte {}", framed_size(1)));
  }
}

TEST_CASE("a log goes on across segments, and a missing one is damage") {
  const TemporaryFolder folder;
  Log log(folder.path, 0);
  for (const char* each : {"a", "b", "c"}) {
    log.append(each);
    log.sync();
    log.start_segment();
  }
  CHECK(scan(folder.path) == "abc");
  CHECK(read_record(folder.path, framed_size(1)).view() == "b");
  std::filesystem::remove(list_segments(folder.path)[1].path);
  check_contains(scan(folder.path), "is damaged");
}

TEST_CASE("a checkpoint with any byte changed is refused") {
  Checkpoint checkpoint;
  checkpoint.apps.push_back({"name", "text", {{"a", "b"}}, never, {}});
  const std::string bytes(to_bytes(checkpoint).view());
  CHECK(load_checkpoint(bytes, "it").apps.at(0).properties.at("a") == "b");
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string harmed = bytes;
    harmed[i] ^= 1;
    check_contains(error_of([&] { load_checkpoint(harmed, "it"); }), "it is damaged");
    check_contains(error_of([&] { load_checkpoint(bytes.substr(0, i), "it"); }), "it is damaged");
  }
}

TEST_CASE("an outbox keeps its order through overflow, a restart and a backup") {
  const TemporaryFolder parent;
  const Folder folder = Folder::acquire(parent.path + "/state");
  const Log journal(folder.journal(), 0);
  std::atomic<int> full = 0;
  Outbox first(folder.overflow(1), {}, full);
  std::string expected;
  for (int i = 0; i < 400; ++i) {
    const std::string entry = fmt::format("{:100000}", i);
    first.append(entry);
    expected += entry;
  }
  CHECK(full == 0);
  CHECK(first.take({}).size() > 0);  // taken but not confirmed, so it is saved too

  Checkpoint checkpoint;
  checkpoint.chains.push_back({{}, never, "", 1, first.capture()});
  CHECK(folder.commit(checkpoint) < expected.size() / 4);
  folder.back_up(parent.path + "/copy");
  const Folder copy(parent.path + "/copy");
  Outbox second(copy.overflow(1), copy.load()->chains[0].outbox, full);
  std::string delivered;
  for (Blob piece; (piece = second.take({})).size() > 0; second.confirm()) delivered += piece.view();
  CHECK((delivered == expected));
  second.trim(second.capture());
  CHECK(!std::filesystem::exists(copy.overflow(1)));
}

TEST_CASE("a backup fails, rather than leave out a spool that has moved on") {
  const TemporaryFolder parent;
  const Folder folder = Folder::acquire(parent.path + "/state");
  const Log journal(folder.journal(), 0), spool(folder.spool(1), 100);
  Checkpoint checkpoint;
  checkpoint.chains.push_back({{"in", "mqtt", 0, 0, {}, {}, false, true}, never, "", 1, {}});
  folder.commit(checkpoint);
  check_contains(error_of([&] { folder.back_up(parent.path + "/copy"); }), "is missing");
}

TEST_CASE("an outbox with no disk is full at its limit, until it is emptied") {
  std::atomic<int> full = 0;
  Outbox outbox("", {}, full);
  while (full == 0) outbox.append(std::string(1 << 20, 'x'));
  CHECK(outbox.is_full());
  outbox.take({});
  outbox.confirm();
  CHECK(full == 0);
}
