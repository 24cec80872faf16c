// The commands of `catena`. Each returns the exit status, or throws: Mistakes means 2, and anything else 1.
#pragma once

#include "chains/config/inputs.hpp"

namespace catena::chains {

struct RunOptions {
  Arguments arguments;
  std::string state;
  bool keeps_no_state = false;
  std::vector<std::string> resets;
};
int run(const RunOptions& options);
int check(const Arguments& arguments);

struct ReplayOptions {
  std::string app, events = "-";
  std::vector<std::string> definitions;
  std::string state;
  std::vector<std::string> resets;
};
int replay(const ReplayOptions& options);

/// `arguments` may declare plug-ins of the user's own.
int show_plugins(const std::string& name, const Arguments& arguments);

int show_state(const std::string& folder);
int plan_state(const std::string& folder, const Arguments& arguments, const std::vector<std::string>& resets);
int back_up_state(const std::string& folder, const std::string& destination);

}  // namespace catena::chains
