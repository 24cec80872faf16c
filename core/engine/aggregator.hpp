// The first half of `select`: finds each row's group, and adds a column for each aggregate.
#pragma once

#include "core/engine/aggregates/aggregate.hpp"
#include "core/engine/links.hpp"
#include "core/engine/projector.hpp"

namespace catena::engine {

/// Whether rows expire, and if so whether in the order in which they came.
enum class Departures { none, in_order, any_order };

/// Its output has the columns that query::Selection describes, and then one of each row's group.
class Aggregator final : public Operator {
 public:
  struct Input {
    Departures departures = Departures::none;
    bool has_resets = false;
    bool is_purged = false;
  };
  struct Entry {
    const Expr* call;
    const AggregateType* type;
    std::unique_ptr<Aggregate> aggregate;
    Column* result;
    Aggregate::Work work = {};
    bool is_rebuilding = false;
  };

  /// `groups` is `partition` itself if there is no `group by`.
  Aggregator(Context& context, const query::Selection& selection, Site site, Keyspace& partition, Keyspace& groups,
             Input input, Projector& projector);

  ~Aggregator() override;

  void push(const Batch& input) override;
  /// After state has been loaded.
  void find_owners_of_groups();
  /// Clears the group with these keys, outside a partition.
  void forget(std::span<const Column> keys);

  const Departures departures;
  std::vector<Entry> entries;

 private:
  // A reset clears the groups that its partition key has touched since the last one.
  struct Touched {
    std::vector<Slot> groups;
    bool is_empty() const { return groups.empty(); }
  };
  struct Mark {
    bool is_touched = false;
    bool is_empty() const { return !is_touched; }
  };

  // Clears a partition key's groups along with the key.
  class Families;

  const Slot* find_groups(const Batch& batch);
  const bool* rows_to_be_projected(const Batch& batch);
  void run(const Batch& batch, const Slot* groups);
  void touch(Slot partition_slot, Slot group);
  void reset(Slot partition_slot);

  const query::Selection& selection_;
  Projector& projector_;
  Site site_;
  Keyspace &partition_, &groups_;
  std::optional<SlotStates<Touched>> touched_;
  std::optional<SlotStates<Mark>> marks_;
  std::unique_ptr<Families> families_;
  bool has_resets_;
  size_t input_width_;
  // Of the latest batch. The projector is done with them before it pushes, so a cycle does no harm.
  std::vector<Column> keys_, columns_;
};

}  // namespace catena::engine
