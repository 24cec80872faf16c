// The part of the Automaton that is about `not`.
#include "core/engine/patterns/automaton.hpp"
#include "core/engine/timers.hpp"

namespace catena::engine {

void Automaton::set_alarm(size_t element, Time due) {
  places_[element].alarms.push(due);
  const std::span<Time> alarms = places_[element].alarms.items();
  std::rotate(std::upper_bound(alarms.begin(), alarms.end() - 1, due), alarms.end() - 1, alarms.end());
}

void Automaton::look_again(size_t element, Time from) {
  const Time due = after(from == Matches::no_time ? now_ : from, elements_[element].absent_for.value());
  if (!elements_[element].partner) places_[element].mark = due;
  set_alarm(element, due);
}

bool Automaton::offer_absent(size_t element, Match match, RowId event, bool verdict) {
  if (!verdict) return wake_optional_start(element), true;
  take(element, match, event);
  matches_.time(match) = time_of(element, event);
  if (elements_[element].is_start && elements_[element].again == element) repeat(element, match);
  look_again(element, time_of(element, event));
  return false;
}

// At the start of a pattern the event only puts the absence off. Anywhere else it ends the match's hopes of it.
bool Automaton::offer_paired_absent(size_t element, Match match, RowId event) {
  const Element& plan = elements_[element];
  places_[element].mark = time_of(element, event);
  if (!plan.absent_for && !(pattern_.is_sequence && plan.again)) take(element, match, event);
  if (plan.is_start && plan.is_leader) return true;
  if (pattern_.is_sequence) keep_if(places_[plan.partner.value()].waiting, [&](Match other) { return other != match; });
  return false;
}

// Whether the other side of an `and`, having taken its event, may go on.
bool Automaton::absence_allows(size_t element, Match match) {
  const Element& plan = elements_[element];
  Time& last_came = places_[element].mark;
  if (pattern_.is_sequence && !plan.again && last_came != Matches::no_time) return false;
  if (plan.absent_for) return has_taken(match, element);
  if (!plan.again) return !has_taken(match, element);
  if (std::exchange(last_came, Matches::no_time) == Matches::no_time) return true;
  if (plan.is_start) begin(element);
  return false;
}

Time Automaton::due() const {
  Time soonest = never;
  for (const Place& place : std::span(places_, elements_.size())) {
    if (!place.alarms.empty()) soonest = std::min(soonest, place.alarms.front());
  }
  return soonest;
}

void Automaton::ring(Slot key, Runaway& runaway) {
  for (size_t element = 0; element < elements_.size(); ++element) {
    const Element& plan = elements_[element];
    for (Queue<Time>& alarms = places_[element].alarms; !alarms.empty() && alarms.front() <= now_;) {
      const Time time = alarms.pop();
      if (places_[element].is_spent) continue;
      const Time turn = plan.is_start || plan.again ? runaway.turn_of(key, plan.absent_for.value()) : now_;
      if (turn > now_) {
        set_alarm(element, turn);
      } else {
        plan.partner ? ring_paired(element, time) : ring_alone(element, time);
      }
    }
  }
}

void Automaton::ready_for_alarm(size_t element, bool may_begin) {
  const Place& place = places_[element];
  if (may_begin && elements_[element].is_start && place.fresh.empty() && place.waiting.empty()) {
    enter(element, matches_.make());
  } else if (pattern_.is_sequence && !place.fresh.empty()) {
    break_off(element);
  }
  admit_fresh(element);
}

void Automaton::ring_alone(size_t element, Time time) {
  const Element& plan = elements_[element];
  Place& place = places_[element];
  ready_for_alarm(element, !pattern_.is_sequence || plan.again);
  const auto has_lasted = [&](Match match) {
    return time >= (matches_.time(match) == Matches::no_time ? place.mark
                                                             : after(matches_.time(match), plan.absent_for.value()));
  };
  size_t lasted = 0, over = 0;
  for (const Match match : place.waiting.items()) {
    if (!is_too_old(match, time) && !has_lasted(match)) break;
    ++over;
  }
  for (; over > 0; --over) {
    const Match match = place.waiting.pop();
    matches_.let_go(match);
    if (!is_too_old(match, time)) {
      end_absence(element, match, time), ++lasted;
    } else if (plan.repeated_from && plan.again != element) {
      repeat(*plan.repeated_from, match), admit_fresh(*plan.repeated_from);
    }
  }
  if (lasted == 0 && place.mark < time) look_again(element, time);
}

void Automaton::ring_paired(size_t element, Time time) {
  const Element& plan = elements_[element];
  const Time span = plan.absent_for.value();
  Place& place = places_[element];
  std::vector<Match> lasted;
  if (time >= after(place.mark, span)) {
    ready_for_alarm(element, pattern_.is_sequence);
    std::optional<Match> lapsed;
    for (; !place.waiting.empty(); matches_.let_go(place.waiting.pop())) {
      const Match match = place.waiting.front();
      const bool partner_came = has_taken(match, plan.partner.value());
      if (is_too_old(match, time)) {
        lapsed = match;
      } else if (!has_moved_on(element, match)) {
        if (!has_taken(match, element) && time < after(matches_.time(match), span)) break;
        if (!partner_came) matches_.append(match, element, 0);
        if (partner_came == (plan.role == Element::both)) lasted.push_back(match);
      }
    }
    if (lapsed && plan.repeated_from) repeat(*plan.repeated_from, *lapsed), admit_fresh(*plan.repeated_from);
    for (const Match match : lasted) end_absence(element, match, time);
    place.mark = Matches::no_time;
  }
  if (plan.again || (lasted.empty() && plan.is_start)) look_again(element, place.mark);
}

void Automaton::end_absence(size_t element, Match match, Time time) {
  const Element& plan = elements_[element];
  matches_.time(match) = time;
  pass_on(element, match);
  if (plan.again || !plan.is_start || plan.repeated_from) return;
  places_[element].is_spent = true;
  if (plan.role == Element::either && elements_[plan.partner.value()].is_absent)
    places_[plan.partner.value()].is_spent = true;
}

}  // namespace catena::engine
