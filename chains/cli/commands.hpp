// The commands of `catena`. Each returns the exit status, or throws: Mistakes means 2, and anything else 1.
#pragma once

#include <optional>

#include "chains/config/inputs.hpp"

namespace catena::chains {

inline constexpr const char* default_state_folder = "catena-state";

struct RunOptions {
  Arguments arguments;
  std::string state;
  std::string cluster;
  bool keeps_no_state = false;
  std::vector<std::string> resets;
  size_t threads = 0;         // 0 for one a core
  bool only_retries = false;  // takes no input, sends the dead letters again, and stops
};
int run(const RunOptions& options);
int check(const RunOptions& options);
/// With a `rate` in events a second, it also measures what splitting would cost.
int explain(const RunOptions& options, double rate);

struct ReplayOptions {
  std::string app, events = "-";
  std::vector<std::string> definitions;
  std::string state;
  std::vector<std::string> resets;
  size_t threads = 0;
};
int replay(const ReplayOptions& options);

/// Writes no `junit_file` if that is empty.
int run_tests(const Arguments& arguments, const std::string& junit_file);

struct TraceOptions {
  std::string chain, towards, stream;
  std::string metadata;  // YAML
  bool is_hex = false, is_structured = false;
};
int trace(const Arguments& arguments, const TraceOptions& options);

/// `arguments` may declare plug-ins of the user's own.
int show_plugins(const std::string& name, const Arguments& arguments);
int print_language_reference(const Arguments& arguments);
int print_schema(const Arguments& arguments);

int list_dead_letters(const RunOptions& options);
int retry_dead_letters(RunOptions options);

/// `address` is a port, host:port or a URL.
int show_status(const std::string& address);

int show_state(const std::string& folder);
int show_cluster(const RunOptions& options);
int plan_state(const std::string& folder, const Arguments& arguments, const std::vector<std::string>& resets);
int back_up_state(const std::string& folder, const std::string& destination);

}  // namespace catena::chains
