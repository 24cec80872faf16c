// A join. Each row that one side is given finds its partners among the other side's, and those pairs are one chunk.
#pragma once

#include "core/engine/port.hpp"
#include "core/engine/stores/mirror.hpp"

namespace catena::engine {

class Join;

/// Which kinds of row set a join off.
struct Triggering {
  bool on_expired, on_reset;
  /// With no window, each event expires at once, and aggregates start afresh after it.
  bool is_bare;

  void for_each(EventKind kind, auto set_off) const {
    if (kind == EventKind::current) set_off(kind);
    if (on_expired && (is_bare || kind == EventKind::expired)) set_off(EventKind::expired);
    if (on_reset && (is_bare || kind == EventKind::reset)) set_off(EventKind::reset);
  }
};

/// The batch with its columns where a join's row has them.
Batch as_side_of_join(Batch batch, const query::Join::Side& side, size_t width, Arena& arena);
/// The pairs that meet the condition. One whose id is 0 has no partner, and stays if none before it in its chunk does.
Batch keep_partners(Context& context, Batch pairs, const Expr& condition, const Site& site);

class JoinSide final : public Port {
 public:
  struct Setup {
    const query::Join::Side& plan;
    /// Its window's rows, if it has one of its own.
    Relation* own;
    const query::Search& search;
    Relation& other;
    Triggering triggering;
    Site site;
  };

  JoinSide(Context& context, Join& join, Setup setup);

  void apply(size_t begin, size_t end) override;
  void finish() override;

 private:
  friend class Join;

  Work prepare(const Batch& input) override;
  void set_off(uint32_t row, EventKind kind);
  void add(uint32_t row, RowId found, EventKind kind);
  Batch take_pairs();

  Join& join_;
  Setup setup_;
  Finder finder_;
  std::optional<Mirror> mirror_;
  // The pairs so far. A row that may be passed on alone is paired with row 0, after its candidates.
  std::vector<uint32_t> asking_, chunks_;
  std::vector<RowId> found_;
  std::vector<EventKind> kinds_;
  bool has_blanks_ = false;
};

class Join final : public Operator {
 public:
  /// `needed` is what follows needs of a pair.
  Join(Context& context, const query::Join& plan, size_t width, ColumnSet needed);

  void add_side(JoinSide& side);
  /// Of one side's own columns.
  ColumnSet needed_of(const query::Join::Side& side) const;

 private:
  friend class JoinSide;

  void flush();
  void push(const Batch& pairs) override { emit_last(pairs); }

  ColumnSet needed_;
  std::vector<JoinSide*> sides_;
  uint32_t next_chunk_ = 0;
};

}  // namespace catena::engine
