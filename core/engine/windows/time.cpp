#include "core/engine/windows/window.hpp"

namespace catena::engine {
namespace {

using namespace query;

struct SlidingTime {
  using State = SlidingState;

  explicit SlidingTime(const Expr& call) : span(call.operands[0].constant.integer) {}

  Time due(const State& state, const RowStore& rows) const {
    return state.is_empty() ? never : after(rows.time(state.shown.first), span);
  }

  void on_time(State& state, WindowOutput& out) const {
    while (!state.is_empty() && due(state, out.rows) <= out.now) out.expire(out.rows.pop(state.shown));
  }

  void on_event(State& state, RowId row, WindowOutput& out) const {
    on_time(state, out);  // an event that came late may have overstayed
    out.rows.push(state.shown, row);
    out.current(row);
  }

  Time span;
};

}  // namespace

void declare_time(Catalog& catalog) {
  static const WindowType type = {{Declaration::window,
                                   "time",
                                   "Holds each event for a span of time.",
                                   {{"span", takes::integer, Parameter::constant}},
                                   first_argument_at_least<0>},
                                  WindowType::sliding,
                                  WindowOf<SlidingTime>::make};
  catalog.push_back(&type);
}

}  // namespace catena::engine
