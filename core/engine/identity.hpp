// The texts by which a query's saved state is known again. Changing them changes the state format.
#pragma once

#include "core/query/plan.hpp"
#include "core/state/snapshot.hpp"

namespace catena::engine {

/// Traces a plan's inner streams once, for all its queries.
class Identities {
 public:
  explicit Identities(const query::Plan& plan);

  state::QueryIdentity of(const query::Query& query) const;

 private:
  using Key = query::Partition::Key;
  struct Lineage {
    std::vector<std::string> texts;  // by which it is known as a feeder
    // Of the streams that it reads, perhaps through inner streams. With no meeting, only the first counts.
    std::vector<const Key*> keys;
    bool has_meeting = false;  // it or a feeder has several inputs
  };
  struct Partition {
    bool has_mixed_keys = false;
    uint64_t digest = 0;  // of all its feeders, in any order
  };

  std::vector<std::string> feeders_of(size_t query) const;
  void identify_partition(size_t query, size_t partition, state::QueryIdentity& identity) const;

  const query::Plan& plan_;
  std::vector<std::vector<size_t>> writers_;  // by inner stream
  std::vector<Lineage> lineages_;             // by query
  std::vector<Partition> partitions_;
};

std::string describe_condition(const query::Join& join);
/// The attributes that an aggregate reads, its result, its group's keys, and the numbers written in it. Canonical text
/// has no types, so only these tell `v * 1000` from `v * 1000L`.
Schema typed_parts(const query::Expr& aggregate, const std::vector<query::Expr>& group_by);

/// Whether the partition's streams give keys of different sorts, which are then compared as text.
bool has_mixed_keys(const query::Partition& partition);

}  // namespace catena::engine
