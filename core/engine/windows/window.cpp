#include "core/engine/windows/window.hpp"

namespace catena::engine {

void WindowOutput::enlarge() {
  capacity_ = std::max({4 * size_, expected_size_, size_t{8}});
  char* room = arena_.allocate<char>(capacity_ * (sizeof(Time) + 3 * sizeof(uint32_t) + sizeof(EventKind))).data();
  const auto move = [&]<class T>(T*& cells) {
    T* const moved = reinterpret_cast<T*>(std::exchange(room, room + capacity_ * sizeof(T)));
    if (size_ > 0) std::copy_n(cells, size_, moved);
    cells = moved;
  };
  move(times_), move(ids_), move(causes_), move(chunks_), move(kinds_);
}

Window::Window(const query::Expr& call, const WindowSetup& setup)
    : Operator(setup.context),
      Element(setup.keys),
      out_(setup),
      call_(call),
      needed_(setup.needed),
      all_columns_(setup.schema.size(), true),
      site_(setup.site) {
  const auto& parameters = call.callee->parameters;
  for (size_t i = 0; i < call.operands.size(); ++i)
    is_setting_.push_back(i < parameters.size() && parameters[i].flags == query::Parameter::constant);
}

inline std::span<const Column> Window::arguments(Evaluator& evaluator) const {
  return make_columns(is_setting_.size(), arena(),
                      [&](size_t i) { return is_setting_[i] ? Column() : evaluator(call_.operands[i]); });
}

const RowId* Window::admit(Batch& batch) {
  if (batch.kinds) {
    const auto is_current = [&](size_t row) { return batch.kinds[row] == EventKind::current; };
    batch = batch.select(rows_where(batch.size, arena(), is_current), arena());
  }
  std::span<const Column> values;
  evaluate(context(), batch, site_, [&](Evaluator& e) { check(e, values = arguments(e)); });
  const RowId* rows = out_.rows.add(batch, arena());
  note({{rows, batch.size}, batch, values, arena()});
  return rows;
}

// Keys and timestamps are worked out afresh, not saved, so an edit may change what they are.
void Window::recall(Slot slot, RowQueue queue) {
  while (queue.size > 0) {
    const ArenaScope scope(arena());
    const size_t size = std::min<size_t>(queue.size, 1024);
    const std::span rows(tabulate(size, arena(), [&](size_t) { return out_.rows.pop(queue); }), size);
    Batch batch = moments({tabulate(size, arena(), [=](size_t) { return slot; }), size});
    batch.columns = out_.rows.read(rows, all_columns_, arena());
    batch.times = tabulate(size, arena(), [&](size_t i) { return out_.rows.time(rows[i]); });
    Evaluator evaluator(context(), batch);
    note({rows, batch, arguments(evaluator), arena()});
  }
}

void Window::release(RowQueue queue) {
  while (queue.size > 0) out_.discard(out_.rows.pop(queue));
  release_discarded();
}

void Window::release_discarded() {
  if (out_.released_.empty()) return;
  forget(out_.released_);
  out_.rows.release(out_.released_);
  out_.released_.clear();
}

Batch Window::take_output(const Batch& causes) {
  Batch batch;
  batch.size = std::exchange(out_.size_, 0);
  out_.capacity_ = 0;
  if (batch.size > 0) {
    batch.ids = out_.ids_;
    batch.columns = out_.rows.read({batch.ids, batch.size}, needed_, arena());
    batch.kinds = out_.kinds_;
    batch.times = out_.times_;
    batch.chunks = out_.chunks_;
    batch.origins = gather(causes.origins, {out_.causes_, batch.size}, arena());
    batch.slots = gather(causes.slots, {out_.causes_, batch.size}, arena());
    batch.clock = causes.clock;
  }
  for (const auto& [row, cause] : out_.refusals_) context().fail(site_.name, cause, causes, row, *site_.schema);
  out_.refusals_.clear();
  release_discarded();
  return batch;
}

void Window::show_again() {
  for (Slot slot = 0; slot < keys().table().slot_limit(); ++slot) {
    const ArenaScope scope(arena());
    react(moments({&slot, 1}), [&](size_t) { show(slot); });
  }
}

}  // namespace catena::engine
