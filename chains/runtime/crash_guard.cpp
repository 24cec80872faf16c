#include "chains/runtime/crash_guard.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <csignal>

#include "core/support/binary.hpp"
#include "core/support/log.hpp"

namespace catena::chains {
namespace {

int notes_descriptor = -1;
thread_local const CrashGuard::Note* current_note = nullptr;

void on_fatal_signal(int signal) {
  if (current_note) {
    [[maybe_unused]] const ssize_t written = ::write(notes_descriptor, current_note, sizeof *current_note);
  }
  ::raise(signal);  // the handler has been reset
}

// Lets the handler run after a plug-in has overflowed its stack.
class SpareStack {
 public:
  SpareStack() {
    const stack_t stack{memory_.get(), 0, size};
    ::sigaltstack(&stack, &previous_);
  }
  ~SpareStack() { ::sigaltstack(&previous_, nullptr); }

 private:
  static constexpr size_t size = 64 << 10;
  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(size);
  stack_t previous_{};
};

}  // namespace

CrashGuard::Scope::Scope(Note note) : note_(note), outer_(std::exchange(current_note, &note_)) {
  thread_local const SpareStack spare;
}

CrashGuard::Scope::~Scope() { current_note = outer_; }

uint64_t CrashGuard::site_of(std::string_view chain, std::string_view alias, bool towards_host) {
  return XXH3_64bits_withSeed(alias.data(), alias.size(),
                              XXH3_64bits_withSeed(chain.data(), chain.size(), towards_host ? 1 : 0));
}

uint64_t CrashGuard::fingerprint(Value payload) {
  Buffer bytes;
  Encoder(bytes).value(payload);
  return XXH3_64bits(bytes.data(), bytes.size()) | 1;
}

void CrashGuard::watch(const std::string& path) {
  file_ = File(path, O_RDWR | O_CREAT | O_APPEND);
  const Buffer saved = file_.read_all();
  Decoder in(saved.view());
  for (size_t left = saved.size() / sizeof(Note); left > 0; --left)
    notes_.insert({in.read<uint64_t>(), in.read<uint64_t>()});
  if (!notes_.empty())
    log::warn("a plug-in crashed in an earlier run, so it is given one message at a time until a clean stop");
  notes_descriptor = file_.descriptor();
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_RESETHAND | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP}) ::sigaction(signal, &action, nullptr);
}

void CrashGuard::wipe() const {
  if (file_) ::unlink(file_.name().c_str());
}

}  // namespace catena::chains
