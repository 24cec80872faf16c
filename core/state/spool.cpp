#include "core/state/spool.hpp"

#include "core/support/binary.hpp"

namespace catena::state {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t most_recent_bytes = uint64_t{4} << 20;
constexpr uint64_t memory_limit = uint64_t{64} << 20;
constexpr uint64_t disk_limit = uint64_t{1} << 30;
constexpr uint64_t segment_size = uint64_t{16} << 20;
constexpr size_t fullest_take = size_t{256} << 10;
constexpr auto sync_interval = 10ms;

}  // namespace

uint64_t Spool::offset_of(std::string_view position) {
  return position.empty() ? 0 : Decoder(position).read<uint64_t>();
}

Spool::Spool(std::string folder, std::string_view position)
    : folder_(std::move(folder)), read_(offset_of(position)), end_(read_) {
  if (!folder_.empty()) {
    // After a power cut the journal may hold more of the spool than the spool does.
    if (const auto first = segment_holding(folder_, read_))
      end_ = std::max(end_, scan_log(folder_, first->start, [](std::string_view) {}).end);
    log_ = std::make_unique<Log>(folder_, end_);
    syncer_ = std::thread([this] { run_syncer(); });
  }
  segment_start_ = recent_start_ = end_;
}

Spool::~Spool() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  lock.unlock();
  dirtied_.notify_one();
  if (syncer_.joinable()) syncer_.join();
}

bool Spool::append(std::string_view record) {
  const std::lock_guard lock(mutex_);
  if (!record.empty()) {
    unwritten_.emplace_back(record);
    if (unwritten_.size() == 1) write_unwritten();
    if (!std::exchange(is_dirty_, true)) dirtied_.notify_one();
    changed_.notify_one();
  }
  is_full_ = end_ - read_ >= (log_ ? disk_limit : memory_limit) / (is_full_ ? 2 : 1);
  return !is_full_ && unwritten_.empty();
}

void Spool::write_unwritten() {
  try {
    for (; !unwritten_.empty(); unwritten_.pop_front()) {
      if (log_) log_->append(unwritten_[0]);
      end_ += framed_size(recent_.emplace_back(std::move(unwritten_[0])).size());
    }
    outage_.end("the spool is being written again");
  } catch (const Error& error) {
    outage_.begin(fmt::format("a source is stopped until its spool can be written: {}", error.what()));
  }
  for (; log_ && end_ - recent_start_ > most_recent_bytes; recent_.pop_front())
    recent_start_ += framed_size(recent_[0].size());
}

void Spool::run_syncer() {
  std::unique_lock lock(mutex_);
  for (bool is_last = false, needs_segment = false; !is_last;
       dirtied_.wait_for(lock, sync_interval, [&] { return is_stopping_; })) {
    dirtied_.wait(lock, [&] { return is_dirty_ || is_stopping_; });
    is_last = is_stopping_;
    is_dirty_ = false;
    try {
      if (needs_segment) log_->start_segment(), segment_start_ = end_;
      needs_segment = true;  // unless all goes well
      write_unwritten();
      lock.unlock();
      log_->sync();
      lock.lock();
      if (end_ - segment_start_ >= segment_size) log_->sync(), log_->start_segment(), segment_start_ = end_;
      needs_segment = false;
    } catch (const Error& error) {
      if (!lock) lock.lock();
      outage_.begin(fmt::format("a spool cannot be synced: {}", error.what()));
    }
    is_dirty_ |= needs_segment || !unwritten_.empty();
  }
}

std::string Spool::take(size_t limit, Buffer& into) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, 50ms, [&] { return read_ < end_; });
  uint64_t next = read_;
  const auto take_one = [&](std::string_view record) {
    if (limit == 0) return;
    --limit;
    into.append(record);
    next += framed_size(record.size());
  };
  if (const uint64_t in_memory = recent_start_; next < in_memory) {
    lock.unlock();
    read_records(folder_, next, in_memory, fullest_take, take_one);
    lock.lock();
  } else {
    for (; !recent_.empty() && limit > 0 && into.size() < fullest_take; recent_.pop_front()) take_one(recent_[0]);
    recent_start_ = next;
  }
  read_ = next;
  return {reinterpret_cast<const char*>(&next), sizeof next};
}

bool Spool::is_empty() {
  const std::lock_guard lock(mutex_);
  return read_ == end_;
}

}  // namespace catena::state
