#include "core/engine/windows/tumbling.hpp"

namespace catena::engine {
namespace {

using namespace query;

struct TimeBatch : Tumbling {
  struct State : Tumbling::State {
    /// When the batch closes. With no start time it is kept while the key is idle, since it gives the key's rhythm.
    Time end = never;

    bool is_empty() const { return end == never; }
    bool is_idle() const { return Tumbling::State::is_empty(); }
    void persist(auto& archive, RowStore& rows) {
      Tumbling::State::persist(archive, rows);
      archive(end);
    }
  };

  explicit TimeBatch(const Expr& call) : Tumbling(call), span(call.operands[0].constant.integer) {
    if (call.operands.size() > 1 && is_integer(call.operands[1].type)) start = call.operands[1].constant.integer;
  }

  Time due(const State& state, const RowStore& /*rows*/) const { return state.is_idle() ? never : state.end; }

  void on_time(State& state, WindowOutput& out) const {
    close(state, out);
    state.end = start && state.is_idle() ? never : next_end(state, out.now);
  }

  void on_event(State& state, RowId row, WindowOutput& out) const {
    if (state.is_idle()) state.end = next_end(state, out.now);
    add(state, row, out);
  }

  // An edit may have made the span shorter.
  void on_load(State& state, Time now) const {
    if (state.end > after(now, span)) state.end = next_end(state, now);
  }

  Time next_end(const State& state, Time now) const {
    const Time beat = start.value_or(state.end == never ? now : state.end);
    const Time elapsed = (now % span - beat % span) % span;
    return after(now, elapsed < 0 ? -elapsed : span - elapsed);
  }

  Time span;
  std::optional<Time> start;
};

}  // namespace

void declare_time_batch(Catalog& catalog) {
  static const WindowType type = {
      {Declaration::window,
       "timeBatch",
       "Gathers events for a span of time, and passes them on together. Spans count from `start`, or the first event.",
       {{"span", takes::integer, Parameter::constant},
        {"start", takes::integer, Parameter::constant | Parameter::optional},
        streaming_parameter},
       first_argument_at_least<1>},
      WindowType::tumbling,
      WindowOf<TimeBatch>::make};
  catalog.push_back(&type);
}

}  // namespace catena::engine
