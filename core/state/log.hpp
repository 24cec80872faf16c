// An append-only log of checksummed records in a folder of segment files. The journal, the spools and the
// overflow of outboxes are these.
// A position counts the bytes before a record across all segments, and a segment is named by its first.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/support/file.hpp"

namespace catena::state {

/// One thread may append while another syncs.
class Log {
 public:
  /// Goes on from `end` in a new segment. Syncs all that was before it, and discards all that was after.
  Log(std::string folder, uint64_t end);

  uint64_t end() const { return end_; }
  /// Returns the record's position. If this throws, the record is not in the log.
  uint64_t append(std::string_view record);
  /// After one failure it goes on failing until start_segment(), since the kernel may have dropped the pages.
  void sync();
  /// Does not sync the segment that it leaves.
  void start_segment();

 private:
  const std::string folder_;
  std::mutex mutex_, sync_mutex_;
  std::shared_ptr<const File> segment_;
  uint64_t segment_start_ = 0, end_, synced_, zeroed_ = 0;
  std::string sync_failure_;
  Buffer frame_;
};

/// The room that a record takes.
size_t framed_size(size_t record_size);
Buffer read_record(const std::string& folder, uint64_t position);
/// Calls `take` with at least one record from `position`, and more up to `end` or about `wanted` bytes.
void read_records(const std::string& folder, uint64_t position, uint64_t end, size_t wanted,
                  const std::function<void(std::string_view)>& take);
/// Removes the segments that hold nothing from `position` on.
void trim_log(const std::string& folder, uint64_t position);

struct Segment {
  uint64_t start;
  std::string path;
};
std::vector<Segment> list_segments(const std::string& folder);

std::optional<Segment> segment_holding(const std::string& folder, uint64_t position);

struct LogTail {
  uint64_t end;
  bool is_torn;
};
/// Calls `take` with each record from `start`, which must begin a segment. A bad record is a torn tail unless a
/// later one shows that it had been synced; then it is damage, and this throws an Error that names the place.
LogTail scan_log(const std::string& folder, uint64_t start, const std::function<void(std::string_view)>& take);

}  // namespace catena::state
