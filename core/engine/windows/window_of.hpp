// A window's own file holds only its Logic, which says what happens to one key:
//
//   struct State { RowQueue shown; bool is_empty() const; void persist(auto& archive, auto& rows); };
//   void on_event(State&, RowId, WindowOutput&);
//
// `shown` are the rows that have been passed on as current and have not yet expired. `persist` gives `rows` every queue
// that the State has. The rest is optional:
//
//   Time due(const State&, const RowStore&);  void on_time(State&, WindowOutput&);  bool needs_timers();
//   Time slack();                 on_event() catches up with on_time(), so that can be this late if nobody sees it
//   void check(Evaluator&, std::span<const Column> arguments);       fails the events that it cannot take
//   void note(const Arrivals&);  void forget(std::span<const RowId>);  keeps something beside each row
//   void persist_notes(State&, auto& archive, const RowStore&);      saves what of that the rows do not tell
//   void on_load(State&, WindowOutput&);                             outputs nothing
//   bool shows(RowId);                                               if not all of `shown` are
#pragma once

#include "core/engine/windows/window.hpp"

namespace catena::engine {

template <class Logic>
class WindowOf final : public Window, SlotUser {
 public:
  WindowOf(const query::Expr& call, const WindowSetup& setup)
      : Window(call, setup), logic_(make_logic(call, setup)), states_(setup.keys.table().slot_limit()) {
    setup.keys.enrol(*this);
    if constexpr (requires { &Logic::needs_timers; }) {
      if (!logic_.needs_timers()) return;  // an app with no timers runs longer batches
    }
    if constexpr (requires { &Logic::slack; }) slack_ = setup.expiry_is_unseen ? logic_.slack() : 1;
    if constexpr (has_timers)
      alarms_.emplace(
          context().timers, setup.keys, [this](std::span<const Slot> slots) { ring(slots); }, slack_);
  }

  static std::unique_ptr<Window> make(const query::Expr& call, const WindowSetup& setup) {
    return std::make_unique<WindowOf>(call, setup);
  }

  void push(const Batch& input) override {
    Batch batch = input;
    const RowId* rows = admit(batch);
    react(batch, [&](size_t row) {
      if (batch.slots && row + 2 * lookahead < batch.size)
        __builtin_prefetch(&states_[batch.slots[row + 2 * lookahead]]), prefetch_rows(batch.slots[row + lookahead]);
      logic_.on_event(states_[out_.slot], rows[row], out_);
      set_alarm(out_.slot);
    });
  }

 private:
  using State = typename Logic::State;
  static constexpr size_t lookahead = 12;
  static constexpr bool has_timers = requires { &Logic::on_time; };

  static Logic make_logic(const query::Expr& call, [[maybe_unused]] const WindowSetup& setup) {
    if constexpr (std::is_constructible_v<Logic, const query::Expr&>)
      return Logic(call);
    else
      return Logic(call, setup);
  }

  // With many keys, each event misses the cache for its state and for both ends of its queue.
  // GCC drops calls to a function that only prefetches, unless it is always inlined.
  [[gnu::always_inline]] void prefetch_rows([[maybe_unused]] Slot slot) const {
    if constexpr (requires { &State::shown; })
      out_.rows.prefetch(states_[slot].shown.first), out_.rows.prefetch(states_[slot].shown.last);
  }

  void ring(std::span<const Slot> slots) requires has_timers {
    react(moments(slots), [&](size_t row) {
      State& state = states_[slots[row]];
      if (logic_.due(state, out_.rows) <= out_.now) logic_.on_time(state, out_);
      set_alarm(slots[row]);
    });
  }

  void set_alarm([[maybe_unused]] Slot slot) {
    if constexpr (has_timers) {
      if (!alarms_ || (slack_ > 1 && alarms_->is_set(slot))) return;
      const Time due = logic_.due(states_[slot], out_.rows);
      // Rounded, so that the timers of many keys ring together.
      alarms_->set(slot,
                   slack_ == 1 || due == never ? due : after(std::max(due, out_.now) / slack_ * slack_, 2 * slack_),
                   out_.now);
    }
  }

  template <class Action>
  void for_each_queue(Slot slot, Action action) {
    const auto no_archive = [](const auto&...) {};
    struct {
      Action& action;
      void persist(RowQueue& queue, decltype(no_archive)& /*archive*/) { action(queue); }
    } rows{action};
    states_[slot].persist(no_archive, rows);
  }

  void check([[maybe_unused]] Evaluator& evaluator, [[maybe_unused]] std::span<const Column> arguments) override {
    if constexpr (requires { &Logic::check; }) logic_.check(evaluator, arguments);
  }
  void note([[maybe_unused]] const Arrivals& arrivals) override {
    if constexpr (requires { &Logic::note; }) logic_.note(arrivals);
  }
  void forget([[maybe_unused]] std::span<const RowId> rows) override {
    if constexpr (requires { &Logic::forget; }) logic_.forget(rows);
  }
  void show([[maybe_unused]] Slot slot) override {
    if constexpr (requires { &State::shown; }) {
      for (RowQueue rest = states_[slot].shown; rest.size > 0;) {
        const RowId row = out_.rows.pop(rest);
        if constexpr (requires { &Logic::shows; }) {
          if (!logic_.shows(row)) continue;
        }
        out_.current(row);
      }
    }
  }

  void prefetch(Slot slot) const override { prefetch_rows(slot); }
  void grow(size_t slot_limit) override { states_.resize(slot_limit); }
  bool is_empty(Slot slot) const override { return states_[slot].is_empty(); }
  void clear(Slot slot) override {
    for_each_queue(slot, [&](RowQueue queue) { release(queue); });
    states_[slot] = State();
  }

  bool has_state(Slot slot) const override { return !is_empty(slot); }
  void persist(Slot slot, Encoder& archive) override {
    states_[slot].persist(archive, out_.rows);
    persist_notes(states_[slot], archive);
  }
  void persist(Slot slot, Decoder& archive) override {
    out_.now = context().now;
    out_.slot = slot;
    states_[slot].persist(archive, out_.rows);
    if constexpr (requires { &Logic::note; }) for_each_queue(slot, [&](RowQueue queue) { recall(slot, queue); });
    persist_notes(states_[slot], archive);
    if constexpr (requires { &Logic::on_load; }) logic_.on_load(states_[slot], out_);
    set_alarm(slot);
  }
  void persist_notes([[maybe_unused]] State& state, auto& archive) {
    if constexpr (requires { logic_.persist_notes(state, archive, out_.rows); })
      logic_.persist_notes(state, archive, out_.rows);
  }

  Logic logic_;
  std::vector<State> states_;
  std::optional<Alarms> alarms_;
  Time slack_ = 1;
};

/// The state of a window that is one queue.
struct SlidingState {
  RowQueue shown;

  bool is_empty() const { return shown.size == 0; }
  void persist(auto& archive, auto& rows) { rows.persist(shown, archive); }
};

/// When the first row of the queue has been in it for `span`.
inline Time first_due(const RowQueue& queue, Time span, const RowStore& rows) {
  return queue.size == 0 ? never : after(rows.time(queue.first), span);
}

/// `visit` may take the row out of the queue.
void for_each_row(RowQueue queue, const RowStore& rows, auto visit) {
  while (queue.size > 0) visit(rows.pop(queue));
}

// For declarations.

inline int64_t setting(const query::Expr& call, size_t position) { return call.operands[position].constant.integer; }
inline int64_t setting(const query::Expr& call, size_t position, int64_t otherwise) {
  return position < call.operands.size() ? setting(call, position) : otherwise;
}

template <size_t position, int64_t least>
void argument_at_least(query::Expr& call) {
  query::at_least(call.operands[position], least);
}

namespace parameters {
using query::Parameter;
inline constexpr uint8_t optional_constant = Parameter::constant | Parameter::optional;
inline constexpr Parameter length{"length", query::takes::integer, Parameter::constant},
    span{"span", query::takes::integer, Parameter::constant}, key{"key", query::takes::any},
    timestamp{"timestamp", query::takes::only(Type::int64)},
    streaming{"streamCurrentEvents", query::takes::boolean, optional_constant};
}  // namespace parameters

}  // namespace catena::engine
