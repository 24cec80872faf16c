// The name of this machine.
#pragma once

#include <unistd.h>

#include <climits>
#include <string>

namespace catena {

inline std::string host_name() {
  char name[HOST_NAME_MAX + 1] = "";
  ::gethostname(name, sizeof name);
  return name;
}

}  // namespace catena
