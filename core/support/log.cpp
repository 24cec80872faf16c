#include "core/support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

namespace catena::log {
namespace {

std::atomic<int> lowest_level = CATENA_INFO;

spdlog::logger& logger() {
  // Never destroyed: threads may still log while the process exits.
  static spdlog::logger* const instance = [] {
    auto* made = new spdlog::logger("catena", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %-7l %v");
    made->set_level(spdlog::level::trace);
    return made;
  }();
  return *instance;
}

}  // namespace

void set_level(int level) { lowest_level = level; }
int level() { return lowest_level; }

void write(int level, std::string_view text) {
  static_assert(CATENA_TRACE == SPDLOG_LEVEL_TRACE && CATENA_ERROR == SPDLOG_LEVEL_ERROR);
  std::string line;
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    line += is_control ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  const auto severity = static_cast<spdlog::level::level_enum>(std::clamp<int>(level, CATENA_TRACE, CATENA_ERROR));
  logger().log(severity, spdlog::string_view_t(line));
}

void Throttle::warn(std::string_view text) {
  constexpr size_t burst = 10;
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= period_end_) {
    if (seen_in_period_ > burst) log::warn("{} more like the following were not logged", seen_in_period_ - burst);
    period_end_ = now + std::chrono::seconds(10);
    seen_in_period_ = 0;
  }
  if (++seen_in_period_ <= burst) log::warn("{}", text);
}

void Outage::begin(std::string_view what) {
  if (!std::exchange(ongoing_, true)) error("{}", what);
}

void Outage::end(std::string_view what) {
  if (std::exchange(ongoing_, false)) info("{}", what);
}

}  // namespace catena::log
