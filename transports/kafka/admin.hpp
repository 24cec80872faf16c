// Looks after a cluster's own topics, and reads them outside any group. Each call is as cluster::Link describes it.
#pragma once

#include <mutex>

#include "core/support/cluster_link.hpp"
#include "transports/kafka/client.hpp"

namespace catena::kafka {

/// Safe from any thread.
class Admin : Client {
 public:
  Admin(Context context, const Settings& settings, std::function<bool()> gives_up);
  ~Admin() { close(); }

  int32_t count_partitions(const std::string& topic);
  void create_or_check(const cluster::Topic& topic);
  void read(const std::string& topic, const cluster::Bookmarks& from, const cluster::RecordReader& reader);
  void trim(const std::string& topic, const cluster::Bookmarks& before);
  std::vector<cluster::Standing> standings(const std::string& topic);

  struct Glimpse {
    int64_t offset = -1;
    int64_t timestamp = INT64_MAX;  // at the end of a partition
  };
  /// What a reader first finds at each of these offsets, or at the start of a partition that lacks it.
  std::vector<Glimpse> peek(const List& from);

 private:
  using Options = rd_kafka_AdminOptions_t;
  using Request = std::function<void(Options*, rd_kafka_queue_t*)>;

  void keep_asking(const std::function<bool()>& is_answered);
  Event ask(const Request& request);
  Metadata describe(const std::string& topic);
  void create(const cluster::Topic& topic, int replicas);
  void check_settings(const cluster::Topic& topic);
  /// Open transactions count.
  std::map<int32_t, int64_t> ends_of(const std::string& topic, const cluster::Bookmarks& partitions);

  const Settings settings_;
  const std::function<bool()> gives_up_;
  std::mutex polling_;
};

}  // namespace catena::kafka
