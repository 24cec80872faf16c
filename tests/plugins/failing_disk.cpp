// Preloaded by the system tests, to break the calls that change the folder FAIL_IN.
//
// FAIL_AT   the first call to break, counted from 1. The file FAIL_FLAG is made when it comes.
// FAIL_HOW  "once"; "lasting", for as long as FAIL_FLAG exists; or "kill", for SIGKILL in place of the call.
//
// A failed write leaves half of its bytes. A failed sync loses what pwrite wrote since the last, as Linux may.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

namespace {

std::mutex mutex;
std::map<std::string, off_t>& first_unsynced = *new std::map<std::string, off_t>;

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool must_fail(const std::string& path) {
  static std::atomic<int> calls = 0;
  if (!path.starts_with(std::getenv("FAIL_IN"))) return false;
  const std::string_view how = std::getenv("FAIL_HOW");
  const char* flag = std::getenv("FAIL_FLAG");
  if (++calls != std::atoi(std::getenv("FAIL_AT"))) return how == "lasting" && ::access(flag, F_OK) == 0;
  ::close(::creat(flag, 0600));
  if (how == "kill") ::kill(::getpid(), SIGKILL);
  return true;
}

int failure(int code) {
  errno = code;
  return -1;
}

int sync_with(long call, int descriptor) {
  const std::string path = path_of(descriptor);
  const std::lock_guard lock(mutex);
  const auto unsynced = first_unsynced.extract(path);
  if (!must_fail(path)) return static_cast<int>(::syscall(call, descriptor));
  if (unsynced) ::syscall(SYS_ftruncate, descriptor, unsynced.mapped());
  return failure(EIO);
}

}  // namespace

extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t size) {
  const bool fails = must_fail(path_of(descriptor));
  const ssize_t written = ::syscall(SYS_write, descriptor, bytes, fails ? size / 2 : size);
  return fails ? failure(ENOSPC) : written;
}

// Meson builds with _FILE_OFFSET_BITS=64, so this defines the same symbol that Catena calls.
ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  const std::string path = path_of(descriptor);
  const std::lock_guard lock(mutex);
  off_t& first = first_unsynced.emplace(path, offset).first->second;
  first = std::min(first, offset);
  const bool fails = must_fail(path);
  const ssize_t written = ::syscall(SYS_pwrite64, descriptor, bytes, fails ? size / 2 : size, offset);
  return fails ? failure(ENOSPC) : written;
}

int fsync(int descriptor) { return sync_with(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return sync_with(SYS_fdatasync, descriptor); }

int rename(const char* from, const char* to) noexcept {
  return must_fail(std::filesystem::absolute(from)) ? failure(EIO) : ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}
}
