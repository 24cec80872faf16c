#include "core/engine/patterns/automaton.hpp"

#include <unordered_map>

#include "core/engine/timers.hpp"

namespace catena::engine {
namespace {

constexpr size_t long_list = 32;

}  // namespace

Automaton::Automaton(const query::Pattern& pattern, Matches& matches, Keyspace& keys, const Time* clock)
    : pattern_(pattern),
      elements_(pattern.elements),
      has_absence_(std::ranges::any_of(elements_, &Element::is_absent)),
      matches_(matches),
      clock_(clock),
      all_places_(keys.table().slot_limit() * elements_.size()) {
  keys.enrol(*this);
}

void Automaton::start() {
  if (places_[0].has_begun) return;
  for (size_t element = 0; element < elements_.size() && elements_[element].is_start; ++element) {
    begin(element);
    if (elements_[element].absent_for) look_again(element, now_);
  }
}

void Automaton::begin(size_t element) {
  const Element& plan = elements_[element];
  const bool repeats = pattern_.is_sequence ? plan.repeated_from || (plan.next && elements_[*plan.next].is_absent)
                                            : plan.again.has_value();
  if (!std::exchange(places_[element].has_begun, true) || repeats) enter(element, matches_.make());
}

// A sequence follows one match at a time through each element.
void Automaton::enter(size_t element, Match match) {
  const Element& plan = elements_[element];
  Place& place = places_[element];
  if (place.is_spent) return;
  if (pattern_.is_sequence && plan.is_absent && !plan.partner) empty_out(place.fresh);
  const auto enter_one = [&](size_t side) {
    if (places_[side].fresh.empty() || !(pattern_.is_sequence || (plan.is_start && plan.partner)))
      add(places_[side].fresh, match);
    if (const size_t size = places_[side].fresh.size() + places_[side].waiting.size();
        size >= long_list && std::has_single_bit(size) && !pattern_.is_sequence)
      prune(side);
    if (elements_[side].absent_for && !plan.is_start) look_again(side, matches_.time(match));
  };
  enter_one(element);
  if (plan.partner) enter_one(*plan.partner);
  if (plan.least == 0 && !has_taken(match, element)) pass_on(element, match);
}

bool Automaton::has_moved_on(size_t element, Match match) const {
  const Element& plan = elements_[element];
  if (plan.role == Element::counted) return has_taken(match, element + 1) || has_taken(match, element + 2);
  return plan.role == Element::either && has_taken(match, plan.partner.value());
}

// A match that has moved on is otherwise dropped only by an event for this element, which may never come.
void Automaton::prune(size_t element) {
  if (elements_[element].role != Element::counted && elements_[element].role != Element::either) return;
  for (Queue<Match>* list : {&places_[element].waiting, &places_[element].fresh})
    keep_if(*list, [&](Match match) { return !has_moved_on(element, match); });
}

bool Automaton::is_full_after(size_t element) {
  const auto next = elements_[element].next;
  if (!next || elements_[element].is_absent) return false;
  const auto is_full = [&](size_t side) {
    const auto count = [&] { return places_[side].waiting.size() + places_[side].fresh.size(); };
    return count() >= most_waiting && (prune(side), count() >= most_waiting);
  };
  return is_full(*next) || (elements_[*next].partner && is_full(*elements_[*next].partner));
}

bool Automaton::has_counted_too_many(size_t element) const {
  if (elements_[element].role != Element::counted) return false;
  size_t events = 0;
  for (const Match match : waiting_at(element))
    events += has_moved_on(element, match) ? 0 : matches_.count(match, element);
  return events >= most_counted;
}

// `every` starts over with the events from before it.
void Automaton::repeat(size_t element, Match match) {
  const Element& plan = elements_[element];
  const Match again = matches_.copy(match, std::min(element, plan.partner.value_or(element)));
  add(places_[element].fresh, again);
  if (plan.partner) add(places_[*plan.partner].fresh, again);
  if (plan.is_absent && !plan.partner) look_again(element, matches_.time(match));
  if (plan.is_absent && plan.partner && has_taken(match, element)) {
    const RowId event = matches_.event(match, element, 0);
    matches_.time(again) = event == 0 ? Matches::no_time : time_of(element, event);
  }
}

void Automaton::pass_on(size_t element, Match match) {
  const Element& plan = elements_[element];
  plan.next ? enter(*plan.next, match) : completed.push_back(matches_.copy(match, elements_.size()));
  if (plan.again) repeat(*plan.again, match);
  wake_optional_start(element);
}

void Automaton::wake_optional_start(size_t element) {
  if (pattern_.is_sequence && elements_[0].least == 0 && elements_[0].next == element) places_[0].begins_again = true;
}

void Automaton::prepare(std::span<const size_t> readers, Time time) {
  start();
  for (size_t element = 0; pattern_.within && element < elements_.size(); ++element)
    lapse(element, clock_ ? now_ : time);
  if (!pattern_.is_sequence) {
    for (const size_t element : readers) admit_fresh(element);
    return;
  }
  for (size_t element = elements_.size(); element-- > 0;) {
    if (!elements_[element].partner || !elements_[element].is_leader) break_off(element);
  }
  for (size_t element = 0; element < elements_.size(); ++element) admit_fresh(element);
}

void Automaton::admit_fresh(size_t element) {
  if (places_[element].begins_again) places_[element].begins_again = false, begin(element);
  const auto admit = [&](Place& place) {
    if (place.fresh.size() > 1) {
      const auto by_time = [&](Match match) {
        return matches_.time(match) == Matches::no_time ? never : matches_.time(match);
      };
      if (!std::ranges::is_sorted(place.fresh.items(), {}, by_time))
        std::ranges::stable_sort(place.fresh.items(), {}, by_time);
    }
    keep_if(place.fresh, [&](Match match) {
      // An optional count can bring a match to an `and` for a second time.
      if (!pattern_.is_sequence || std::ranges::count(place.waiting.items(), match) == 0) add(place.waiting, match);
      return false;
    });
  };
  admit(places_[element]);
  if (const auto partner = elements_[element].partner) admit(places_[*partner]);
}

// In a sequence, what did not move on with the last event is over, except for the half of an `and` that is left.
void Automaton::break_off(size_t element) {
  const Element& plan = elements_[element];
  Place& place = places_[element];
  if (plan.partner) {
    if (plan.role == Element::both && place.waiting.size() != places_[*plan.partner].waiting.size()) return;
    empty_out(places_[*plan.partner].waiting);
  }
  empty_out(place.waiting);
  if (!plan.is_start || !(place.fresh.empty() || (plan.is_absent && !plan.partner))) return;
  if (plan.again || !plan.next || places_[*plan.next].waiting.empty()) begin(element);
}

bool Automaton::is_too_old(Match match, Time time) const {
  for (size_t element = 0; pattern_.within && element < elements_.size() && elements_[element].is_start; ++element) {
    const RowId first = matches_.event(match, element, 0);
    if (first == 0) continue;
    const auto [earlier, later] = std::minmax({time_of(element, first), time});
    if (after(earlier, *pattern_.within) < later) return true;
  }
  return false;
}

// Ends the matches that have outlasted `within`. The `every` that they were in starts over.
void Automaton::lapse(size_t element, Time time) {
  Place& place = places_[element];
  std::optional<Match> lapsed;
  for (Queue<Match>* list : {&place.waiting, &place.fresh}) {
    for (; !list->empty() && is_too_old(list->front(), time); matches_.let_go(list->pop())) {
      if (!std::exchange(matches_.has_lapsed(list->front()), true)) lapsed = list->front();
    }
  }
  const auto start = elements_[element].repeated_from;
  if (lapsed && start) repeat(*start, *lapsed), admit_fresh(*start);
}

void Automaton::offer(size_t element, RowId event, const bool* verdicts, bool verdict) {
  const Element& plan = elements_[element];
  const bool only_prunes = !verdicts && !verdict && !pattern_.is_sequence;
  if (places_[element].is_spent ||
      (only_prunes && (plan.role == Element::single || places_[element].waiting.size() >= long_list)))
    return;
  keep_if(places_[element].waiting, [&](Match match) {
    const bool meets = verdicts ? *verdicts++ : verdict;
    if (plan.partner) return offer_paired(element, match, event, meets);
    if (plan.role == Element::counted) return offer_counted(element, match, event, meets);
    return plan.is_absent ? offer_absent(element, match, event, meets) : offer_single(element, match, event, meets);
  });
}

void Automaton::take(size_t element, Match match, RowId event) {
  matches_.drop(match, element);
  matches_.append(match, element, event);
}

// Each of these returns whether the match goes on waiting at the element.

bool Automaton::offer_single(size_t element, Match match, RowId event, bool verdict) {
  if (!verdict) return wake_optional_start(element), !pattern_.is_sequence;
  take(element, match, event);
  matches_.time(match) = time_of(element, event);
  pass_on(element, match);
  return false;
}

bool Automaton::offer_counted(size_t element, Match match, RowId event, bool verdict) {
  const Element& plan = elements_[element];
  if (has_moved_on(element, match)) return false;
  if (!verdict) return !pattern_.is_sequence;
  matches_.append(match, element, event);
  matches_.time(match) = time_of(element, event);
  const int64_t count = matches_.count(match, element);
  if (pattern_.is_sequence && plan.next) {
    if (count >= plan.least) enter(*plan.next, match);
  } else if (count == plan.least) {
    pass_on(element, match);
  }
  const bool takes_more = count < plan.most && (plan.next || count < plan.least);
  if (takes_more && pattern_.is_sequence) enter(element, match);
  return takes_more;
}

bool Automaton::offer_paired(size_t element, Match match, RowId event, bool verdict) {
  const Element& plan = elements_[element];
  const size_t partner = plan.partner.value();
  if (has_moved_on(element, match)) return false;
  if (!verdict) return !pattern_.is_sequence;
  if (plan.is_absent) return offer_paired_absent(element, match, event);
  take(element, match, event);
  if (plan.role == Element::either ||
      (elements_[partner].is_absent ? absence_allows(partner, match) : has_taken(match, partner))) {
    matches_.time(match) = time_of(element, event);
    pass_on(element, match);
  }
  return false;
}

// A key that has been idle for longer than `within` would lose all its matches at its next event, so it can now.
void Automaton::settle(Slot slot) {
  turn_to(slot, clock_ ? *clock_ : now_);
  for (size_t element = 0; element < elements_.size() && !pattern_.within && !pattern_.is_sequence; ++element)
    prune(element);
  matches_.settle();
  if (!clock_ || !pattern_.within || has_absence_) return;
  const auto is_over = [&](Match match) { return matches_.is_blank(match) || is_too_old(match, now_); };
  for (const Place& place : std::span(places_, elements_.size())) {
    if (!std::ranges::all_of(place.waiting.items(), is_over) || !std::ranges::all_of(place.fresh.items(), is_over))
      return;
  }
  for (size_t element = 0; element < elements_.size(); ++element) lapse(element, now_);
  matches_.settle();
}

bool Automaton::is_empty(Slot slot) const {
  const Place* places = &all_places_[slot * elements_.size()];
  if (!places[0].has_begun) return true;
  if (std::ranges::any_of(elements_, [](const Element& each) { return each.is_start && each.is_absent; })) return false;
  for (size_t element = 0; element < elements_.size(); ++element) {
    const auto& [waiting, fresh, alarms, mark, has_begun, is_spent, begins_again] = places[element];
    const Element& plan = elements_[element];
    const size_t count = waiting.size() + fresh.size();
    const bool has_one_blank = count == 1 && matches_.is_blank(fresh.empty() ? waiting.front() : fresh.front());
    const bool is_as_new = !plan.is_start ? count == 0
                           : pattern_.is_sequence
                               ? waiting.empty() && (has_one_blank || (count == 0 && plan.repeated_from))
                               : has_one_blank;
    if (!is_as_new || (plan.least == 0 && plan.is_start) || !alarms.empty() ||
        (plan.partner && mark != Matches::no_time))
      return false;
  }
  return true;
}

void Automaton::clear(Slot slot) {
  turn_to(slot, now_);
  for (Place& place : std::span(places_, elements_.size()))
    empty_out(place.waiting), empty_out(place.fresh), place = {};
  matches_.settle();
}

// Matches are numbered as they are first met, and only then written out.
void Automaton::persist(Encoder& archive) const {
  std::unordered_map<Match, size_t> numbers;
  for (const Place& place : std::span(places_, elements_.size())) {
    archive(std::vector(place.alarms.items().begin(), place.alarms.items().end()), place.mark, place.has_begun,
            place.is_spent, place.begins_again);
    for (const Queue<Match>* list : {&place.waiting, &place.fresh}) {
      archive.count(list->size());
      for (const Match match : list->items()) {
        const auto [entry, is_new] = numbers.emplace(match, numbers.size());
        archive.count(entry->second);
        if (is_new) matches_.save(match, archive);
      }
    }
  }
}

void Automaton::persist(Decoder& archive) {
  std::vector<Match> numbered;
  for (Place& place : std::span(places_, elements_.size())) {
    for (const Time alarm : archive.read<std::vector<Time>>()) place.alarms.push(alarm);
    archive(place.mark, place.has_begun, place.is_spent, place.begins_again);
    for (Queue<Match>* list : {&place.waiting, &place.fresh}) {
      for (size_t left = archive.length(); left > 0; --left) {
        const size_t number = archive.count();
        if (number > numbered.size()) Decoder::malformed();
        if (number == numbered.size()) numbered.push_back(matches_.load(archive));
        add(*list, numbered[number]);
      }
    }
  }
  matches_.settle();
}

}  // namespace catena::engine
