// The operators of one app, built from its plan and joined together.
#pragma once

#include <deque>

#include "core/engine/aggregator.hpp"
#include "core/engine/junction.hpp"
#include "core/engine/partition.hpp"
#include "core/engine/projector.hpp"
#include "core/engine/windows/window.hpp"

namespace catena::engine {

class Graph {
 public:
  struct Query {
    Broadcaster* broadcaster = nullptr;
    Window* window = nullptr;
    Aggregator* aggregator = nullptr;
    Projector* projector = nullptr;
  };

  Graph(const query::Plan& plan, Context& context);

  /// Between steps: gives back the memory of keys that no longer have state.
  void tidy() {
    for (Keyspace& keys : keyspaces_) keys.tidy();
  }

  std::vector<Junction*> streams;  // beside those of the plan
  std::vector<Query> queries;      // likewise

 private:
  struct Entrance {
    Junction* junction = nullptr;
    Broadcaster* broadcaster = nullptr;
  };
  struct Partition {
    Keyspace* keys;
    std::map<size_t, Entrance> entrances = {};  // by stream
  };

  template <class T>
  T* add(std::unique_ptr<T> made, Operator* consumer = nullptr);
  void build_query(const query::Query& plan, Query& query);
  Entrance enter(size_t partition, size_t stream);
  void order_broadcasts(const Partition& partition);

  const query::Plan& plan_;
  Context& context_;
  Keyspace unkeyed_{false};
  std::deque<Keyspace> keyspaces_;
  std::vector<Partition> partitions_;
  std::vector<std::unique_ptr<Operator>> operators_;
};

/// Whether the partition's streams give keys of different sorts, which are then compared as text.
bool has_mixed_keys(const query::Partition& partition);

}  // namespace catena::engine
