// How far each partition has been read. This, saved with the events, decides where reading resumes.
#pragma once

#include "core/support/binary.hpp"

namespace catena::kafka {

struct PartitionPosition {
  int64_t next_offset = -1;  // none yet
  int64_t timestamp = -1;    // of the last record
  std::string cluster;       // offsets mean nothing in another

  void persist(auto& archive) { archive(next_offset, timestamp, cluster); }
};

struct Positions {
  std::string group;
  std::map<std::string, std::map<int32_t, PartitionPosition>, std::less<>> topics;

  void persist(auto& archive) { archive(group, topics); }
};

}  // namespace catena::kafka
