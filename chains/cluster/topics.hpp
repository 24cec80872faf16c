// A cluster's own topics. docs/cluster.md gives their settings.
#pragma once

#include "core/support/cluster_link.hpp"

namespace catena::cluster {

/// Of all that is kept in the topics.
inline constexpr uint32_t format_version = 1;
/// No record is larger, so Kafka's default limits are enough.
inline constexpr size_t piece_size = size_t{240} << 10;

inline void check_version(uint32_t version) {
  if (version != format_version)
    throw Error("the cluster has data of format {}, and this Catena reads format {}", version, format_version);
}

struct Topics {
  Topics(std::string_view cluster, int32_t shards)
      : apps{name(cluster, "apps"), 1, compacted()},
        offsets{offsets_topic(cluster), 1, compacted(), {{"segment.bytes", "4194304"}}},
        shuffle{name(cluster, "shuffle"), shards, kept_until_read(), {{"segment.bytes", "67108864"}}},
        state{name(cluster, "state"), shards, compacted(), {{"segment.bytes", "67108864"}}},
        outputs{name(cluster, "outputs"), shards, kept_until_read(), {{"segment.bytes", "67108864"}}} {}

  Topic apps, offsets, shuffle, state, outputs;

 private:
  static std::string name(std::string_view cluster, std::string_view job) {
    return fmt::format("catena.{}.{}", cluster, job);
  }
  static Topic::Settings compacted() { return {{"cleanup.policy", "compact"}}; }
  static Topic::Settings kept_until_read() {
    return {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}};
  }
};

}  // namespace catena::cluster
