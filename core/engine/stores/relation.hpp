// Rows that can be searched: those of a table, a named window, a side of a join or an output rate limit.
// A stored row never changes. An entry that is updated gets a new one, and the old one can be read until
// free_retired().
#pragma once

#include "core/engine/links.hpp"
#include "core/engine/operator.hpp"
#include "core/engine/row_store.hpp"
#include "core/query/expr.hpp"

namespace catena::engine {

using Entry = uint32_t;
inline constexpr Entry no_entry = Links::none;

/// Finds entries by some of their columns, and perhaps by a range of one more. It is rebuilt, not saved.
class Index {
 public:
  struct Shape {
    std::vector<size_t> keys;
    std::optional<size_t> ordered_by = {};
    /// More keys, worked out from the row. Where that fails, they are null.
    std::vector<query::Expr> computed = {};

    bool operator==(const Shape& other) const;
  };

  explicit Index(Shape shape);
  ~Index();

  /// A number for each row's values, and its partition key. They last until the end of the step.
  const Slot* keys_for(std::span<const Column> values, const Batch& batch, Arena& arena);
  Slot key_of(RowId row) const { return places_[row]; }
  Entry first(Slot key) const { return lists_[key].first; }
  void find(Slot key, std::vector<Entry>& found) const;
  void find(Slot key, int64_t low, int64_t high, std::vector<Entry>& found) const;
  /// An integer that is ordered as the number is. None for null and NaN.
  static std::optional<int64_t> rank(const Column& numbers, size_t row);

  const Shape shape;

 private:
  friend class Relation;

  void note(const Batch& batch, const RowId* rows, Context& context);
  ColumnSet columns_read(size_t width) const;
  void link(Entry entry, RowId row);
  void unlink(Entry entry, RowId row);

  Keyspace keys_{true};
  SlotStates<Links::List> lists_{keys_};
  Links links_;
  std::vector<Slot> places_;                   // by row
  std::vector<std::optional<int64_t>> ranks_;  // likewise
  struct Tree;
  std::unique_ptr<Tree> ordered_;
};

/// Each key of `owners` has entries of its own, in the order in which they were inserted.
class Relation final : private SlotUser {
 public:
  Relation(Context& context, Keyspace& owners, Schema schema);

  /// Made when first asked for, which must not be while rows are staged.
  Index& index(const Index::Shape& shape);

  /// Stores the batch's rows. Each must then be given to insert(), replace() or discard().
  const RowId* stage(const Batch& batch);
  Entry insert(RowId row, Slot owner);
  void replace(Entry entry, RowId row);
  void discard(RowId row) { retired_.push_back(row); }
  void erase(Entry entry);
  void clear(Slot owner) override;

  RowId row(Entry entry) const { return rows_[entry]; }
  Entry first(Slot owner) const { return owned_[owner].first; }
  bool is_empty(Slot owner) const override { return owned_[owner].is_empty(); }
  void for_each(Slot owner, auto visit) const { links_.for_each(owned_[owner], visit); }
  /// A look-up misses the cache three times in a row. `keys` are those of the look-ups to come, and enough of them.
  [[gnu::always_inline]] void prefetch_look_ups(const Index& index, const Slot* keys) const {
    __builtin_prefetch(&index.lists_[keys[lookahead]]);
    if (const Entry soon = index.first(keys[lookahead * 2 / 3]); soon != no_entry) __builtin_prefetch(&rows_[soon]);
    if (const Entry next = index.first(keys[lookahead / 3]); next != no_entry)
      store.prefetch(rows_[next]), __builtin_prefetch(&index.places_[rows_[next]]);
  }
  static constexpr size_t lookahead = 12;
  void sort_by_age(std::span<Entry> entries) const;
  /// Whether an entry has moved in an index, whose order is then no longer that of age.
  bool has_moved_entries() const { return has_moved_entries_; }

  /// Frees the rows that are no longer any entry's. Nothing may still mean to read them.
  void free_retired();
  /// After tidy().
  size_t size() const { return store.size() - retired_.size(); }
  size_t retired_count() const { return retired_.size(); }
  /// Between steps.
  void tidy();

  void persist(Slot owner, Encoder& archive) const;
  void persist(Slot owner, Decoder& archive);

  RowStore store;

 private:
  struct Origin {
    uint64_t serial;
    Slot owner;
  };

  void grow(size_t slot_limit) override { owned_.resize(slot_limit); }
  void note_stored(Index& index, std::span<const RowId> rows, Slot owner);

  Context& context_;
  Keyspace& owners_;
  std::vector<Links::List> owned_;
  Links links_;
  std::vector<RowId> rows_;      // by entry
  std::vector<Origin> origins_;  // likewise
  std::vector<Entry> free_;
  std::vector<RowId> retired_;
  std::vector<std::unique_ptr<Index>> indexes_;
  uint64_t next_serial_ = 0;
  bool has_moved_entries_ = false;
};

}  // namespace catena::engine
