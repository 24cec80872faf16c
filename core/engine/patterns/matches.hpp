// The partial matches of one pattern, and the events that they hold. Matches share events, and the lists of them.
#pragma once

#include <deque>

#include "core/engine/row_store.hpp"
#include "core/query/plan.hpp"

namespace catena::engine {

using Match = uint32_t;

/// A match that no list holds, and the events of a batch, last until settle().
class Matches {
 public:
  static constexpr Time no_time = INT64_MIN;

  Matches(const query::Plan& plan, const query::Query& query);

  const RowId* add_events(size_t input, const Batch& batch, Arena& arena);
  RowStore& store_of_input(size_t input) { return inputs_[input].rows; }
  const RowStore& store_of(size_t element) const { return input_of_[element]->rows; }

  /// The most that there have been at once, over all keys.
  size_t peak() const { return headers_.size(); }
  /// The same for the events that they hold, each counted as often as it has been appended.
  size_t peak_of_events() const { return links_.size(); }
  Match make();
  /// With the events of the elements before `end`.
  Match copy(Match match, size_t end);
  void hold(Match match) { ++headers_[match].holders; }
  void let_go(Match match) {
    if (--headers_[match].holders == 0) abandon(match);
  }
  void settle();

  /// That of its latest step.
  Time& time(Match match) { return headers_[match].time; }
  bool& has_lapsed(Match match) { return headers_[match].has_lapsed; }

  /// Row 0 marks an absence as having lasted.
  void append(Match match, size_t element, RowId row);
  void drop(Match match, size_t element) { release(std::exchange(last(match, element), 0), element); }
  uint32_t count(Match match, size_t element) const { return links_[last(match, element)].count; }
  /// `index` counts from 0, or back from -1. Gives row 0 if there is no such event.
  RowId event(Match match, size_t element, int64_t index) const;
  /// Fills `rows`, which has the size of count().
  void events(Match match, size_t element, std::span<RowId> rows) const;
  bool is_blank(Match match) const;

  void save(Match match, Encoder& archive) const;
  Match load(Decoder& archive);

 private:
  struct Header {
    Time time = no_time;
    uint32_t holders = 0;
    bool has_lapsed = false;
    bool is_abandoned = false;
  };
  // One event of an element. Link 0 stands for none.
  struct Link {
    RowId row = 0, first_row = 0;
    uint32_t previous = 0, count = 0, holders = 0;
  };
  struct Input {
    explicit Input(const Schema& schema) : rows(schema) {}

    RowStore rows;
    std::vector<uint32_t> holders;  // by row
    std::vector<RowId> arrived, unheld;
  };

  uint32_t& last(Match match, size_t element) { return lasts_[match * input_of_.size() + element]; }
  uint32_t last(Match match, size_t element) const { return lasts_[match * input_of_.size() + element]; }
  void abandon(Match match);
  void release(uint32_t link, size_t element);

  std::deque<Input> inputs_;
  std::vector<Input*> input_of_;  // by element
  std::vector<Header> headers_;
  std::vector<uint32_t> lasts_;  // by match and element
  std::vector<Link> links_{1};
  std::vector<uint32_t> free_matches_, free_links_;
  std::vector<Match> abandoned_;
};

}  // namespace catena::engine
