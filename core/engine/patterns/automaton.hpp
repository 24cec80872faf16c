// How partial matches move through the elements of a pattern or a sequence, for one key at a time.
// A match waits at an element. It may wait at several at once: at both sides of an `and`, or at a count and what
// follows it. One that has just come to an element is `fresh`, and sees only the events after the one that sent it.
#pragma once

#include "core/engine/keyspace.hpp"
#include "core/engine/patterns/matches.hpp"
#include "core/engine/patterns/queue.hpp"
#include "core/engine/runaway.hpp"

namespace catena::engine {

class Automaton final : private SlotUser {
 public:
  /// For each element and key, so that it does not depend on how keys are shared among threads.
  static constexpr size_t most_waiting = 1'000'000, most_counted = 4'000'000;

  /// `clock` is the app's, and is given only if no event can be older than it.
  Automaton(const query::Pattern& pattern, Matches& matches, Keyspace& keys, const Time* clock);

  /// All that follows is about this key, at this time.
  void turn_to(Slot slot, Time now) { places_ = &all_places_[slot * elements_.size()], now_ = now; }
  void start();
  /// Before each event, with the elements that read its stream.
  void prepare(std::span<const size_t> readers, Time time);
  std::span<const Match> waiting_at(size_t element) const { return places_[element].waiting.items(); }
  /// `verdicts` says, for each match that waits there, whether the event meets the filter. nullptr means `verdict` for
  /// all.
  void offer(size_t element, RowId event, const bool* verdicts, bool verdict);
  /// Whether an event that met the element could send a match on to one where `most_waiting` wait already.
  bool is_full_after(size_t element);
  /// Whether the matches that wait at a count have taken `most_counted` events there in all. After `every`, each event
  /// starts a match and may join all the others, so that grows as a square.
  bool has_counted_too_many(size_t element) const;

  Time due() const;
  void ring(Slot key, Runaway& runaway);

  bool is_empty(Slot slot) const override;
  void persist(Encoder& archive) const;
  void persist(Decoder& archive);

  /// Copies of the matches that have come to the end, for the caller to take.
  std::vector<Match> completed;

 private:
  using Element = query::Pattern::Element;
  struct Place {
    Queue<Match> waiting, fresh;
    // For an absence: when to look at it, and when its event last came or, outside a pair, when it is next over.
    Queue<Time> alarms;
    Time mark = Matches::no_time;
    bool has_begun = false;
    bool is_spent = false;      // an absence at the start, with no `every`, that has lasted
    bool begins_again = false;  // an optional count at the start of a sequence
  };

  // automaton.cpp
  void begin(size_t element);
  void enter(size_t element, Match match);
  bool has_moved_on(size_t element, Match match) const;
  void prune(size_t element);
  void repeat(size_t element, Match match);
  void pass_on(size_t element, Match match);
  void wake_optional_start(size_t element);
  void admit_fresh(size_t element);
  void break_off(size_t element);
  bool is_too_old(Match match, Time time) const;
  void lapse(size_t element, Time time);
  bool offer_single(size_t element, Match match, RowId event, bool verdict);
  bool offer_counted(size_t element, Match match, RowId event, bool verdict);
  bool offer_paired(size_t element, Match match, RowId event, bool verdict);
  void take(size_t element, Match match, RowId event);

  // absence.cpp
  void set_alarm(size_t element, Time due);
  void look_again(size_t element, Time from);
  bool offer_absent(size_t element, Match match, RowId event, bool verdict);
  bool offer_paired_absent(size_t element, Match match, RowId event);
  bool absence_allows(size_t element, Match match);
  void ready_for_alarm(size_t element, bool may_begin);
  void ring_alone(size_t element, Time time);
  void ring_paired(size_t element, Time time);
  void end_absence(size_t element, Match match, Time time);

  void add(Queue<Match>& list, Match match) { matches_.hold(match), list.push(match); }
  void keep_if(Queue<Match>& list, auto keeps) {
    list.keep_if([&](Match match) { return keeps(match) || (matches_.let_go(match), false); });
  }
  void empty_out(Queue<Match>& list) {
    keep_if(list, [](Match) { return false; });
  }
  bool has_taken(Match match, size_t element) const {
    return element < elements_.size() && matches_.count(match, element) > 0;
  }
  Time time_of(size_t element, RowId event) const { return matches_.store_of(element).time(event); }

  void grow(size_t slot_limit) override { all_places_.resize(slot_limit * elements_.size()); }
  void settle(Slot slot) override;
  void clear(Slot slot) override;

  const query::Pattern& pattern_;
  const std::span<const Element> elements_;
  const bool has_absence_;
  Matches& matches_;
  const Time* clock_;
  std::vector<Place> all_places_;  // by slot and element
  Place* places_ = nullptr;
  Time now_ = 0;
};

}  // namespace catena::engine
