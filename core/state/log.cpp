#include "core/state/log.hpp"

#include <xxhash.h>

#include <filesystem>

#include <catena/value.hpp>

#include "core/support/text.hpp"

namespace catena::state {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view record_mark = "\xC7rec";
// Writing over zeros spares fdatasync the file system's own journal. For large records that saving is too small.
constexpr size_t zeroed_ahead = size_t{256} << 10;
constexpr size_t largest_small_record = zeroed_ahead / 8;

struct Header {
  char mark[4];
  uint32_t size;
  uint64_t synced;  // all before this position was on disk when the record was written
  uint64_t checksum;
};

uint64_t checksum_of(const Header& header, std::string_view record, uint64_t position) {
  return XXH3_64bits_withSeed(record.data(), record.size(),
                              XXH3_64bits_withSeed(&header, offsetof(Header, checksum), position));
}

struct Record {
  std::string_view content;
  uint64_t synced;
};

std::optional<Record> parse_record(std::string_view bytes, uint64_t position) {
  Header header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(record_mark)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::string_view content = bytes.substr(sizeof header, header.size);
  if (content.size() != header.size || checksum_of(header, content, position) != header.checksum) return std::nullopt;
  return Record{content, header.synced};
}

bool shows_sync_beyond(uint64_t bad, std::string_view bytes, uint64_t start) {
  for (size_t at = 0; (at = bytes.find(record_mark, at)) != std::string_view::npos; ++at) {
    const auto record = parse_record(bytes.substr(at), start + at);
    if (record && record->synced > bad) return true;
  }
  return false;
}

}  // namespace

size_t framed_size(size_t record_size) { return sizeof(Header) + record_size; }

std::vector<Segment> list_segments(const std::string& folder) {
  std::vector<Segment> segments;
  if (!fs::exists(folder)) return segments;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const auto start = parse_number<uint64_t>(entry.path().stem().string());
    if (start && entry.path().extension() == ".log") segments.push_back({*start, entry.path()});
  }
  std::ranges::sort(segments, {}, &Segment::start);
  return segments;
}

Log::Log(std::string folder, uint64_t end) : folder_(std::move(folder)), end_(end), synced_(end) {
  make_private_folder(folder_);
  for (const Segment& segment : list_segments(folder_)) {
    // New records will say that all before `end` is on disk, and a process that was killed may not have synced it.
    segment.start > end ? void(fs::remove(segment.path)) : File(segment.path, O_WRONLY).sync();
  }
  start_segment();
}

void Log::start_segment() {
  const std::scoped_lock lock(sync_mutex_, mutex_);
  const std::string path = fmt::format("{}/{:020}.log", folder_, end_);
  // Until the new segment is safely there, it hides whatever is appended to the old one.
  segment_.reset();
  auto segment = std::make_shared<const File>(path, O_WRONLY | O_CREAT | O_TRUNC);
  sync_parent(path);
  segment_ = std::move(segment);
  segment_start_ = zeroed_ = end_;
  sync_failure_.clear();
}

uint64_t Log::append(std::string_view record) {
  const std::lock_guard lock(mutex_);
  if (!segment_) throw Error("{} has no open segment", folder_);
  if (record.size() > UINT32_MAX) throw Error("a record is limited to 4 GiB");
  Header header{{}, static_cast<uint32_t>(record.size()), synced_, 0};
  record_mark.copy(header.mark, sizeof header.mark);
  header.checksum = checksum_of(header, record, end_);
  frame_.clear();
  frame_.append({reinterpret_cast<const char*>(&header), sizeof header});
  frame_.append(record);
  const uint64_t next = end_ + frame_.size();
  if (next > zeroed_ && record.size() <= largest_small_record) {
    segment_->write_at(next - segment_start_, std::string(zeroed_ahead, '\0'));
    zeroed_ = next + zeroed_ahead;
  }
  segment_->write_at(end_ - segment_start_, frame_.view());
  return std::exchange(end_, next);
}

void Log::sync() {
  // One sync at a time, because the kernel reports a failure to only one caller.
  const std::lock_guard one_at_a_time(sync_mutex_);
  if (!sync_failure_.empty()) throw Error("{}", sync_failure_);
  std::unique_lock lock(mutex_);
  const uint64_t end = end_;
  const std::shared_ptr<const File> segment = segment_;
  if (end == synced_) return;
  lock.unlock();
  try {
    if (!segment) throw Error("{} has no open segment", folder_);
    segment->sync();
  } catch (const Error& error) {
    sync_failure_ = error.what();
    throw;
  }
  lock.lock();
  synced_ = end;
}

std::optional<Segment> segment_holding(const std::string& folder, uint64_t position) {
  const std::vector<Segment> segments = list_segments(folder);
  const auto after = std::ranges::upper_bound(segments, position, {}, &Segment::start);
  return after == segments.begin() ? std::nullopt : std::optional(*std::prev(after));
}

void read_records(const std::string& folder, uint64_t position, uint64_t end, size_t wanted,
                  const std::function<void(std::string_view)>& take) {
  const std::optional<Segment> segment = segment_holding(folder, position);
  if (!segment) throw Error("{} is damaged: the segment for position {} is missing", folder, position);
  const File file(segment->path, O_RDONLY);
  const uint64_t offset = position - segment->start;
  Buffer content;
  Header header{};
  if (file.read_at(offset, content, sizeof header) == sizeof header)
    std::memcpy(&header, content.data(), sizeof header);
  file.read_at(offset + sizeof header, content,
               std::min<uint64_t>(std::max<uint64_t>(header.size, wanted), file.status().st_size));
  std::string_view bytes = content.view();
  for (std::optional<Record> record; position < end && (record = parse_record(bytes, position));) {
    take(record->content);
    bytes.remove_prefix(framed_size(record->content.size()));
    position += framed_size(record->content.size());
  }
  if (bytes.size() == content.size()) throw Error("{} is damaged at byte {}", segment->path, offset);
}

Buffer read_record(const std::string& folder, uint64_t position) {
  Buffer content;
  read_records(folder, position, position + 1, 0, [&](std::string_view record) { content.append(record); });
  return content;
}

void trim_log(const std::string& folder, uint64_t position) {
  const std::vector<Segment> segments = list_segments(folder);
  for (size_t i = 0; i + 1 < segments.size() && segments[i + 1].start <= position; ++i) fs::remove(segments[i].path);
}

LogTail scan_log(const std::string& folder, uint64_t start, const std::function<void(std::string_view)>& take) {
  std::vector<Segment> segments = list_segments(folder);
  std::erase_if(segments, [&](const Segment& segment) { return segment.start < start; });
  if (segments.empty() || segments[0].start != start)
    throw Error("{} is damaged: the segment {:020}.log is missing", folder, start);
  LogTail tail{start, false};
  const Segment* last_read = segments.data();
  for (size_t i = 0; i < segments.size(); ++i) {
    const Buffer content = File(segments[i].path, O_RDONLY).read_all();
    std::string_view bytes =
        content.view().substr(0, i + 1 < segments.size() ? segments[i + 1].start - segments[i].start : SIZE_MAX);
    uint64_t position = segments[i].start;
    if (position == tail.end) last_read = &segments[i];
    for (std::optional<Record> record; position == tail.end && (record = parse_record(bytes, position));) {
      take(record->content);
      bytes.remove_prefix(framed_size(record->content.size()));
      tail.end = position += framed_size(record->content.size());
    }
    if (shows_sync_beyond(tail.end, bytes, position))
      throw Error("{} is damaged at byte {}", last_read->path, tail.end - last_read->start);
    tail.is_torn |= bytes.find_first_not_of('\0') != std::string_view::npos;
  }
  return tail;
}

}  // namespace catena::state
