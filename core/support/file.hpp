// Open files and sockets. Every failure is an Error that names the path and the cause.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/support/buffer.hpp"

namespace catena {

/// Throws an Error: "cannot <action> <name>: <errno's text>".
[[noreturn]] void throw_system_error(std::string_view action, std::string_view name);

class File {
 public:
  File() = default;
  File(const std::string& path, int flags, mode_t mode = 0600);
  /// Takes over the result of a call such as socket(), and throws if that failed.
  File(int descriptor, std::string name);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  /// `path`, or for "-" a copy of the standard stream `standard`.
  static File open_or_standard(const std::string& path, int flags, int standard);

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  struct stat status() const;

  /// Appends what one read gives, up to `limit` bytes, and returns how many: 0 at the end.
  size_t read(Buffer& into, size_t limit) const;
  /// Appends `size` bytes from `offset`, or fewer if the file ends.
  size_t read_at(uint64_t offset, Buffer& into, size_t size) const;
  Buffer read_all() const;
  void write(std::string_view bytes) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  void truncate(uint64_t size) const;
  void sync() const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

/// Makes the creation, renaming or removal of `path` outlast a power cut.
void sync_parent(const std::string& path);

/// Makes the folder, for its owner alone, unless it exists. Missing parents are made too.
void make_private_folder(const std::string& path);

/// Wakes a thread that waits in poll or epoll.
class Doorbell {
 public:
  Doorbell();
  int descriptor() const { return file_.descriptor(); }
  void ring() const;
  void silence() const;

 private:
  File file_;
};

}  // namespace catena
