// Runs a pattern or a sequence over batches. A key's events must be taken one by one, so a batch is taken in waves:
// the first event of each key, then the second, and so on. Each filter is then evaluated once for a whole wave.
#pragma once

#include "core/engine/evaluate.hpp"
#include "core/engine/patterns/automaton.hpp"

namespace catena::engine {

class Matcher final : public Operator, public Element, public KeyWatcher {
 public:
  /// `needed` is what follows needs of a match's row.
  Matcher(Context& context, Keyspace& keys, const query::Plan& plan, const query::Query& query, ColumnSet needed);

  /// The way in for one of the query's inputs.
  std::unique_ptr<Operator> make_entrance(size_t input, Site site);
  bool starts_by_itself() const;
  void notice(const Batch& batch) override;
  /// The attributes of its inputs, as "Stream.attribute".
  Schema held_columns() const;

 private:
  class Entrance;
  // An element's filter, as the part that needs only the arriving event and the rest.
  struct Filter {
    std::optional<Expr> own, rest;
    ColumnSet needed;
    std::vector<size_t> listed = {};  // the objects of its events that the output gathers into lists
  };
  struct Arrivals {
    Batch batch;
    const Site& site;
    const RowId* events;
    std::span<const bool*> passes;  // by element
  };
  struct Completion {
    uint32_t cause, serial;
    Match match;
  };

  /// Takes a batch of the matches that have completed.
  void push(const Batch& batch) override { emit(batch); }
  void take(size_t input, const Batch& batch, const Site& site);
  template <class Handle>
  void for_each_wave(const Batch& batch, Handle handle);
  void offer(size_t element, const Arrivals& arrivals, Rows wave);
  std::string_view refusal(size_t element, const Batch& batch, uint32_t row);
  const bool* test(size_t element, const Arrivals& arrivals, Rows wave);
  void ring(std::span<const Slot> slots);
  void collect(uint32_t cause, Slot slot, Time now);
  void pass_on_completed(const Batch& causes);
  void read_lists(const query::Pattern::View& view, std::span<Column> columns);

  bool has_state(Slot slot) const override { return !automaton_.is_empty(slot); }
  void persist(Slot slot, Encoder& archive) override;
  void persist(Slot slot, Decoder& archive) override;
  void prepare_to_load(const state::SavedElement& saved) override;

  const query::Plan& plan_;
  const query::Query& query_;
  const query::Pattern& pattern_;
  ColumnSet needed_;
  Matches matches_;
  Automaton automaton_;
  std::optional<Alarms> alarms_;
  Runaway runaway_{context()};
  std::vector<Filter> filters_;               // by element
  std::vector<std::vector<size_t>> readers_;  // by input: its elements, in the order in which they see an event
  std::vector<uint32_t> seen_;                // by slot, while a batch is put in waves
  std::vector<uint32_t> asking_;
  std::vector<Match> candidates_;
  std::vector<Completion> completed_;
};

}  // namespace catena::engine
