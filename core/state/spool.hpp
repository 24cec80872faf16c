// Input from a source that cannot be held back. A record is in the kernel's hands when append() returns, and is synced
// within milliseconds. A reader that keeps up never touches the disk.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "core/state/log.hpp"
#include "core/support/log.hpp"

namespace catena::state {

/// Safe from any thread; for one reader.
class Spool {
 public:
  /// With no `folder`, it stays in memory. Reading goes on from `position`, which is empty or from take().
  Spool(std::string folder, std::string_view position);
  Spool(const Spool&) = delete;
  ~Spool();

  static uint64_t offset_of(std::string_view position);

  /// Never refuses a record, and skips an empty one. Returns false if the source should be stopped.
  bool append(std::string_view record);
  /// Appends at most `limit` records to `into`, after waiting a little for one, and returns the position after them.
  std::string take(size_t limit, Buffer& into);
  bool is_empty();

 private:
  void write_unwritten();
  void run_syncer();

  const std::string folder_;
  std::mutex mutex_;
  std::condition_variable changed_, dirtied_;
  std::unique_ptr<Log> log_;
  uint64_t read_, end_, segment_start_ = 0;
  // The last records, from recent_start_ on. Those before them are read from the disk.
  std::deque<std::string> recent_, unwritten_;
  uint64_t recent_start_ = 0;
  bool is_dirty_ = false, is_full_ = false, is_stopping_ = false;
  log::Outage outage_;
  std::thread syncer_;
};

}  // namespace catena::state
