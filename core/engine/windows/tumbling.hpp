// What batch windows share: events gather, and when the batch closes they replace the one before.
#pragma once

#include "core/engine/windows/window.hpp"

namespace catena::engine {

struct Tumbling {
  struct State {
    RowQueue waiting, shown;

    bool is_empty() const { return waiting.size == 0 && shown.size == 0; }
    void persist(auto& archive, RowStore& rows) {
      rows.persist(waiting, archive);
      rows.persist(shown, archive);
    }
  };

  explicit Tumbling(const query::Expr& call)
      : streams(call.operands.back().type == Type::boolean && call.operands.back().constant.integer != 0) {}

  void add(State& state, RowId row, WindowOutput& out) const {
    out.rows.push(streams ? state.shown : state.waiting, row);
    if (streams) out.current(row);
  }

  void close(State& state, WindowOutput& out) const {
    const bool had_events = state.waiting.size > 0 || (streams && state.shown.size > 0);
    while (state.shown.size > 0) out.expire(out.rows.pop(state.shown));
    if (had_events) out.reset();
    while (state.waiting.size > 0) {
      const RowId row = out.rows.pop(state.waiting);
      out.current(row);
      out.emits_expired ? out.rows.push(state.shown, row) : out.expire(row);
    }
  }

  /// Events are passed on as they come, and only their expiry is in batches.
  bool streams;
};

inline constexpr query::Parameter streaming_parameter{"streamCurrentEvents", query::takes::boolean,
                                                      query::Parameter::constant | query::Parameter::optional};

}  // namespace catena::engine
