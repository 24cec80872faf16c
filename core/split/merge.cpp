#include "core/split/merge.hpp"

namespace catena::parallel {
namespace {

constexpr size_t block_size = 1024;

using Outputs = std::span<const Output* const>;

struct Place {
  const Output* output;
  size_t row;
};

// In the outputs of one processor.
struct Cursor {
  Outputs rest;
  const Turn *turn = rest[0]->turns, *end = turn + rest[0]->events.size;

  Place place() const { return {rest[0], static_cast<size_t>(turn - rest[0]->turns)}; }
  /// Returns whether there is more.
  bool advance() {
    if (++turn < end) return true;
    if (rest.size() > 1) *this = {rest.subspan(1)};
    return turn < end;
  }
};

// Calls `take` with each run of outputs that agree in `member`.
void for_each_run(Outputs outputs, size_t Output::*member, const auto& take) {
  for (auto begin = outputs.begin(), end = begin; begin != outputs.end(); begin = end) {
    end = std::find_if(begin, outputs.end(), [&](const Output* each) { return each->*member != (*begin)->*member; });
    take(Outputs(begin, end));
  }
}

Events assemble(std::span<const Place> places, Outputs outputs, Arena& arena) {
  const auto each = [&](auto read) {
    return engine::tabulate(places.size(), arena,
                            [&](size_t i) { return read(places[i].output->events, places[i].row); });
  };
  const auto any = [&](auto has) { return std::ranges::any_of(outputs, has, &Output::events); };
  const std::span<const Column> models = places[0].output->events.columns;
  const auto column = [&](size_t c) {
    const bool* nulls = any([&](const Events& from) { return from.columns[c].nulls != nullptr; })
                            ? each([&](const Events& from, size_t row) { return from.columns[c].is_null(row); })
                            : nullptr;
    return with_type(models[c].type, [&]<class T>(T) {
      return Column(each([&](const Events& from, size_t row) { return from.columns[c].as<T>()[row]; }), nulls);
    });
  };
  return {places.size(),
          engine::make_columns(models.size(), arena, column),
          each([](const Events& from, size_t row) { return from.times[row]; }),
          any([](const Events& from) { return from.kinds != nullptr; })
              ? each([](const Events& from, size_t row) { return from.kind(row); })
              : nullptr,
          engine::tabulate(places.size(), arena, [](size_t i) { return static_cast<uint32_t>(i); }),
          each([](const Events& from, size_t row) { return from.clock[row]; })};
}

// The first of the heap may be out of place.
void sift_down(std::vector<Cursor>& heap) {
  for (size_t at = 0, child = 1; child < heap.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap.size() && *heap[child + 1].turn < *heap[child].turn) ++child;
    if (*heap[at].turn < *heap[child].turn) return;
    std::swap(heap[at], heap[child]);
  }
}

void merge(Outputs outputs, OwnedArena& arena, const auto& take) {
  std::vector<Cursor> heap;
  for_each_run(outputs, &Output::processor, [&](Outputs own) { heap.push_back({own}); });
  std::ranges::sort(heap, {}, [](const Cursor& cursor) { return *cursor.turn; });
  while (!heap.empty()) {
    const ArenaScope scope(arena);
    const std::span<Place> places = arena.allocate<Place>(block_size);
    size_t count = 0;
    for (; count < block_size && !heap.empty(); sift_down(heap)) {
      places[count++] = heap[0].place();
      if (!heap[0].advance()) heap[0] = heap.back(), heap.pop_back();
    }
    take(assemble(places.first(count), outputs, arena));
  }
}

}  // namespace

void merge_outputs(Window& window, const std::function<void(size_t, const Events&)>& take) {
  std::vector<const Output*> all;
  for (const Window::Share& share : window.shares) {
    for (const Output& output : share.outputs) all.push_back(&output);
  }
  std::ranges::stable_sort(all, {}, &Output::subscription);
  for_each_run(all, &Output::subscription, [&](Outputs outputs) {
    const auto pass_on = [&](const Events& events) { take(outputs[0]->subscription, events); };
    if (outputs.front()->processor != outputs.back()->processor) return merge(outputs, window.context.arena, pass_on);
    for (const Output* output : outputs) pass_on(output->events);
  });
}

}  // namespace catena::parallel
