// What the rest of the engine sees of a window. window_of.hpp says how to write one.
#pragma once

#include "core/engine/builtins.hpp"
#include "core/engine/evaluate.hpp"
#include "core/engine/row_store.hpp"

namespace catena::engine {

struct WindowSetup {
  Context& context;
  Keyspace& keys;
  const Schema& schema;
  ColumnSet needed;
  bool emits_expired;
  Site site;
  /// An aggregate or a join mirrors the rows shown. Only if none does may a row be replaced without expiring.
  bool is_mirrored = true;
  /// Nothing shows when a row expires, so long as that is before its key's next event is passed on.
  bool expiry_is_unseen = false;
};

class WindowOutput {
 public:
  explicit WindowOutput(const WindowSetup& setup)
      : rows(setup.schema),
        emits_expired(setup.emits_expired),
        is_mirrored(setup.is_mirrored),
        arena_(setup.context.arena) {}

  void current(RowId row) { add(row, EventKind::current, rows.time(row)); }
  /// As current(), for an event that takes the time at which it is passed on.
  void current_from_now(RowId row) { rows.set_time(row, now), current(row); }
  /// The row leaves the window for good, as an expired event with that time.
  void expire(RowId row, Time time) { withdraw(row, time), discard(row); }
  void expire(RowId row) { expire(row, now); }
  /// The row expires, but is still held.
  void withdraw(RowId row, Time time) {
    if (emits_expired) add(row, EventKind::expired, time);
  }
  /// The row goes without a word.
  void discard(RowId row) { released_.push_back(row); }
  /// The row that has just come is reported as a failure. `cause` is a literal.
  void refuse(RowId row, std::string_view cause) { refusals_.emplace_back(cause_, cause), discard(row); }
  /// Aggregates start afresh.
  void reset() { add(0, EventKind::reset, now); }
  void end_chunk() { ++chunk_; }

  RowStore rows;
  const bool emits_expired, is_mirrored;
  Time now = 0;
  Slot slot = 0;
  /// Whether the row that has just come is the first of its chunk.
  bool starts_chunk = false;

 private:
  friend class Window;

  void add(RowId row, EventKind kind, Time time) {
    if (size_ == capacity_) [[unlikely]]
      enlarge();
    const size_t i = size_++;
    ids_[i] = row, kinds_[i] = kind, times_[i] = time, causes_[i] = cause_, chunks_[i] = chunk_;
  }
  void enlarge();

  // The next batch is written in place, in the arena.
  Arena& arena_;
  size_t size_ = 0, capacity_ = 0, expected_size_ = 0;
  RowId* ids_ = nullptr;
  EventKind* kinds_ = nullptr;
  Time* times_ = nullptr;
  uint32_t *causes_ = nullptr, *chunks_ = nullptr;

  std::vector<RowId> released_;
  std::vector<std::pair<uint32_t, std::string_view>> refusals_;
  uint32_t cause_ = 0, chunk_ = 0;
};

/// Rows that have just been stored, because they came or were loaded.
struct Arrivals {
  std::span<const RowId> rows;
  const Batch& batch;
  /// The window's arguments, for each row.
  std::span<const Column> arguments;
  Arena& arena;
};

class Window : public Operator, public Element {
 public:
  Window(const query::Expr& call, const WindowSetup& setup);

  /// Passes on again the rows that are shown, so that a new aggregate can catch up.
  void show_again();

 protected:
  virtual void show(Slot slot) = 0;
  virtual void note(const Arrivals& arrivals) = 0;
  virtual void forget(std::span<const RowId> rows) = 0;

  /// Stores and notes the current rows for which the arguments can be worked out, and leaves only those in `batch`.
  const RowId* admit(Batch& batch);
  virtual void check(Evaluator& /*evaluator*/, std::span<const Column> /*arguments*/) {}
  /// Notes rows that have been loaded.
  void recall(Slot slot, RowQueue queue);
  void release(RowQueue queue);

  /// Calls `handle(row)` for each row of `causes`, and passes on what that outputs.
  template <class Handle>
  void react(const Batch& causes, Handle&& handle) {
    out_.expected_size_ = 2 * causes.size;
    for (uint32_t row = 0; row < causes.size; ++row) {
      out_.starts_chunk = causes.starts_chunk(row);
      if (out_.starts_chunk) out_.end_chunk();
      out_.cause_ = row;
      out_.slot = causes.slot(row);
      out_.now = causes.produced_at(row);
      handle(row);
    }
    emit(take_output(causes));
  }
  /// A batch with no columns and one row for each slot, at the present time.
  Batch moments(std::span<const Slot> slots) const { return context().moments(keys(), slots); }

  WindowOutput out_;

 private:
  void prepare_to_load(const state::SavedElement& saved) override { out_.rows.expect_columns(saved.columns); }
  std::span<const Column> arguments(Evaluator& evaluator) const;
  Batch take_output(const Batch& causes);
  void release_discarded();

  const query::Expr& call_;
  ColumnSet needed_, all_columns_, is_setting_;  // the last by argument
  Site site_;
};

struct WindowType : query::Declaration {
  /// A sliding window's rows expire in the order in which they came, and a shuffling one's in any order; aggregates
  /// lose each as it does. A tumbling window resets aggregates instead.
  enum Motion { sliding, shuffling, tumbling } motion;
  std::unique_ptr<Window> (*make)(const query::Expr& call, const WindowSetup& setup);
  /// False if rows only pass through: they never expire, and a join finds none of them.
  bool shows_rows = true;
  /// Whether its rows may leave with other values than they came with.
  bool (*alters_rows)(const query::Expr& call) = nullptr;
};

}  // namespace catena::engine
