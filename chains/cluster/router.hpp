// Sorts what a node takes in into parcels for the shards.
#pragma once

#include "chains/cluster/runs.hpp"
#include "chains/cluster/setup.hpp"
#include "core/split/sharding.hpp"

namespace catena::cluster {

class Router {
 public:
  using Send = std::function<void(int32_t shard, std::string_view parcel)>;

  Router(const Setup& setup, Send send);

  /// `runs` are those of a journal record. What may go to any shard goes to that of the `affinity`.
  void route(std::string_view runs, uint64_t affinity);
  void add(size_t shard, const Run& run);
  /// Sends all that it holds.
  void flush();

 private:
  struct Stream {
    const query::Stream* plan = nullptr;
    std::string schema;
    std::vector<parallel::Lane> lanes;
  };
  struct App {
    TextMap<Stream> streams;
    Time reached = INT64_MIN;  // by the events since the last flush, if it plays back
  };

  void route_events(size_t app, Run run, Events events, size_t any_shard);
  Events with_clock(App& app, Events events);
  void add_events(size_t shard, Run run, const Events& events);

  const Setup& setup_;
  const Send send_;
  std::vector<App> apps_;
  std::vector<Buffer> parcels_;  // by shard
  engine::Context context_;
  Buffer content_;
};

}  // namespace catena::cluster
