#include "core/engine/windows/tumbling.hpp"

namespace catena::engine {
namespace {

using namespace query;

struct LengthBatch : Tumbling {
  explicit LengthBatch(const Expr& call) : Tumbling(call), length(call.operands[0].constant.integer) {}

  void on_event(State& state, RowId row, WindowOutput& out) const {
    if (length == 0) {
      out.current(row);
      out.expire(row);
      out.reset();
    } else {
      if (streams && state.shown.size >= length) close(state, out);
      add(state, row, out);
      if (state.waiting.size >= length) close(state, out);
    }
    out.end_chunk();
  }

  int64_t length;
};

}  // namespace

void declare_length_batch(Catalog& catalog) {
  static const WindowType type = {{Declaration::window,
                                   "lengthBatch",
                                   "Gathers a number of events, and passes them on together.",
                                   {{"length", takes::integer, Parameter::constant}, streaming_parameter},
                                   first_argument_at_least<0>},
                                  WindowType::tumbling,
                                  WindowOf<LengthBatch>::make};
  catalog.push_back(&type);
}

}  // namespace catena::engine
