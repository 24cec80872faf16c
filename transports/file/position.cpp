#include "transports/file/position.hpp"

#include <xxhash.h>

#include <filesystem>

namespace catena::file {
namespace {

namespace fs = std::filesystem;

constexpr size_t sample_size = 512;

uint64_t fingerprint_of(const Buffer& head, const Buffer& tail) {
  return XXH3_64bits_withSeed(tail.data(), tail.size(), XXH3_64bits(head.data(), head.size()));
}

void read_samples(const File& file, uint64_t offset, Buffer& head, Buffer& tail) {
  const size_t size = std::min<uint64_t>(offset, sample_size);
  file.read_at(0, head, size);
  file.read_at(offset - size, tail, size);
}

struct Sibling {
  std::string name;
  File file;
};

// The readable files beside `path` whose names start as its does.
std::vector<Sibling> siblings(const fs::path& path) {
  std::vector<Sibling> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name == path.filename() || !name.starts_with(path.stem().string()) || !entry.is_regular_file(ignored)) continue;
    const int descriptor = ::open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) found.push_back({name, File(descriptor, entry.path())});
  }
  return found;
}

std::pair<time_t, long> modified(const File& file) {
  const timespec time = file.status().st_mtim;
  return {time.tv_sec, time.tv_nsec};
}

}  // namespace

bool Position::is_in(const File& file) const {
  if (offset == 0) return true;
  Buffer head, tail;
  read_samples(file, offset, head, tail);
  return fingerprint_of(head, tail) == fingerprint;
}

Progress::Progress(const File& file, Position position) : position_(position) {
  position_.inode = file.status().st_ino;
  read_samples(file, position.offset, head_, tail_);
}

void Progress::advance(std::string_view bytes, uint64_t lines) {
  head_.append(bytes.substr(0, sample_size - head_.size()));
  tail_.append(bytes.substr(bytes.size() - std::min(bytes.size(), sample_size)));
  tail_.drop_front(tail_.size() - std::min(tail_.size(), sample_size));
  position_ = {position_.offset + bytes.size(), position_.line + lines, fingerprint_of(head_, tail_), position_.inode};
}

File find_rotated(const std::string& path, const Position& position) {
  File found;
  for (Sibling& sibling : siblings(path)) {
    const bool is_better = !found || sibling.file.status().st_ino == position.inode;
    if (is_better && position.offset > 0 && position.is_in(sibling.file)) found = std::move(sibling.file);
  }
  return found;
}

File find_successor(const std::string& path, const File& finished) {
  const std::string own_name = fs::path(path).filename();
  File oldest;
  for (auto& [name, file] : siblings(path)) {
    // Only names like app.log.1 and app.log-20270102: anything else could be another program's file.
    const bool is_rotated =
        name.starts_with(own_name) && name.find_first_not_of("0123456789.-_", own_name.size()) == std::string::npos;
    const bool is_later = modified(file) > modified(finished) && !is_same_file(file.status(), finished.status());
    if (is_rotated && is_later && (!oldest || modified(file) < modified(oldest))) oldest = std::move(file);
  }
  return oldest;
}

bool is_same_file(const struct stat& a, const struct stat& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

}  // namespace catena::file
