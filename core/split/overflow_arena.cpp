#include "core/split/overflow_arena.hpp"

#include <sys/mman.h>

#include <atomic>
#include <filesystem>

#include "core/support/log.hpp"

namespace catena::parallel {
namespace {

constexpr size_t memory_block = size_t{64} << 10, file_block = size_t{16} << 20, most_in_memory = size_t{4} << 20;

std::atomic<size_t> in_all_files = 0;

// The limit follows the folder: a journal record that met a fixed one would meet it again at every recovery.
void check_room(const std::filesystem::path& folder, size_t size) {
  const size_t held = in_all_files, limit = (std::filesystem::space(folder).available + held) / 2;
  if (held + size <= limit) return;
  throw Error("they are over {} MiB, which is half of the room in {}; name a larger folder in TMPDIR", limit >> 20,
              folder.string());
}

}  // namespace

void OverflowArena::clear() {
  for (const std::span<char> block : mapped_) ::munmap(block.data(), block.size());
  mapped_.clear(), memory_.clear();
  file_ = File();
  if (in_file_ > 0) in_all_files -= in_file_;
  in_memory_ = in_file_ = 0;
  next = end = nullptr;
}

void* OverflowArena::add_block(catena_arena* raw, size_t size) noexcept {
  auto& self = *static_cast<OverflowArena*>(raw);
  try {
    const std::span<char> block = self.in_memory_ < most_in_memory
                                      ? self.memory_.allocate<char>(std::max(size + 8, memory_block))
                                      : self.map_more((size / file_block + 1) * file_block);
    self.in_memory_ += block.size();
    self.next = block.data() + size, self.end = block.data() + block.size();
    return block.data();
  } catch (const std::exception& error) {
    log::error("there is no room for outputs that wait to be merged: {}", error.what());
    return nullptr;
  }
}

std::span<char> OverflowArena::map_more(size_t size) {
  if (!file_) file_ = File(std::filesystem::temp_directory_path(), O_RDWR | O_TMPFILE);
  check_room(file_.name(), size);
  const auto start = static_cast<off_t>(in_file_);
  // Or a full disk would show as a signal.
  errno = ::posix_fallocate(file_.descriptor(), start, static_cast<off_t>(size));
  void* const block =
      errno == 0 ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), start) : MAP_FAILED;
  if (block == MAP_FAILED) throw_system_error("extend a file in", file_.name());
  in_file_ += size, in_all_files += size;
  return mapped_.emplace_back(static_cast<char*>(block), size);
}

}  // namespace catena::parallel
