// A transport's outage: each kind of fault is logged once, however often it is retried, and so is the end.
#pragma once

#include <mutex>
#include <set>

#include <catena/plugin.hpp>

namespace catena {

/// Safe from any thread.
class Trouble {
 public:
  explicit Trouble(Context context) : context_(context) {}

  void report(const std::string& kind, std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (kinds_.insert(kind).second) context_.log(CATENA_ERROR, "{}", text);
    is_ongoing_ = true;
  }

  void mend(std::string_view text) {
    if (!is_ongoing_.exchange(false)) return;
    const std::lock_guard lock(mutex_);
    kinds_.clear();
    context_.log(CATENA_INFO, "{}", text);
  }

  bool is_ongoing() const { return is_ongoing_; }

 private:
  Context context_;
  std::mutex mutex_;
  std::set<std::string> kinds_;
  std::atomic<bool> is_ongoing_ = false;
};

}  // namespace catena
