#include "core/engine/patterns/matcher.hpp"

#include <numeric>

#include "core/engine/functions/collections.hpp"
#include "core/engine/stores/finder.hpp"

namespace catena::engine {
namespace {

using query::Pattern;

constexpr std::string_view too_many_matches =
    "the limit of 1,000,000 matches already wait at the pattern's next step; end them sooner with 'within', or "
    "partition by key";
constexpr std::string_view too_many_counted =
    "the matches that wait at the pattern's count already hold the limit of 4,000,000 events; give the count an end, "
    "put the whole pattern inside 'every (...)', or use 'within'";

bool any_needed(const ColumnSet& needed, size_t first, const RowStore& store) {
  const auto begin = needed.begin() + static_cast<ptrdiff_t>(first);
  return std::any_of(begin, begin + static_cast<ptrdiff_t>(store.schema().size()) + 1, std::identity());
}

}  // namespace

class Matcher::Entrance final : public Operator {
 public:
  Entrance(Matcher& matcher, size_t input, Site site)
      : Operator(matcher.context()), matcher_(matcher), input_(input), site_(std::move(site)) {
    consumers.push_back(&matcher);
  }

  void push(const Batch& batch) override {
    if (context().rebuilding) return;
    if (!batch.kinds) return matcher_.take(input_, batch, site_);
    const Rows current =
        rows_where(batch.size, arena(), [&](size_t row) { return batch.kinds[row] == EventKind::current; });
    matcher_.take(input_, batch.select(current, arena()), site_);
  }

 private:
  Matcher& matcher_;
  size_t input_;
  Site site_;
};

Matcher::Matcher(Context& context, Keyspace& keys, const query::Plan& plan, const query::Query& query, ColumnSet needed)
    : Operator(context),
      Element(keys),
      plan_(plan),
      query_(query),
      pattern_(query.pattern.value()),
      needed_(std::move(needed)),
      matches_(plan, query),
      automaton_(pattern_, matches_, keys,
                 std::ranges::any_of(query.inputs, [&](const auto& input) { return plan.may_be_late(input.stream); })
                     ? nullptr
                     : &context.now),
      readers_(query.inputs.size()) {
  needed_.resize(query.selection.input.size());
  for (const Pattern::Element& element : pattern_.elements) {
    Filter& filter = filters_.emplace_back(Filter{{}, {}, ColumnSet(element.row.size())});
    const size_t own_width = plan.streams[query.inputs[element.input].stream].schema.size();
    for (Expr& term : element.condition ? split(query::Op::logical_and, *element.condition) : std::vector<Expr>()) {
      const bool is_own =
          !reads(term, own_width, element.row.size()) && !can_fail(term) && !(filter.rest && can_fail(*filter.rest));
      conjoin(is_own ? filter.own : filter.rest, std::move(term));
    }
    if (filter.rest) mark_needed(*filter.rest, 0, filter.needed);
    if (element.absent_for && !alarms_)
      alarms_.emplace(context.timers, keys, [this](std::span<const Slot> slots) { ring(slots); });
  }
  for (const Pattern::View& view : pattern_.views) {
    const Schema& schema = matches_.store_of(view.element).schema();
    for (size_t column = 0; view.index == Pattern::View::all && column < schema.size(); ++column) {
      if (schema[column].type == Type::object && needed_[view.first + column])
        filters_[view.element].listed.push_back(column);
    }
  }
  // Later elements come first, so that one event cannot take a match through two. In a pair, the leader does.
  for (size_t element = pattern_.elements.size(); element-- > 0;) {
    const Pattern::Element& each = pattern_.elements[element];
    std::vector<size_t>& readers = readers_[each.input];
    readers.insert(readers.end() - (each.is_leader && !readers.empty() && readers.back() == each.partner ? 1 : 0),
                   element);
  }
}

std::unique_ptr<Operator> Matcher::make_entrance(size_t input, Site site) {
  return std::make_unique<Entrance>(*this, input, std::move(site));
}

bool Matcher::starts_by_itself() const { return alarms_.has_value(); }

void Matcher::notice(const Batch& batch) {
  for (uint32_t row = 0; row < batch.size; ++row) {
    automaton_.turn_to(batch.slot(row), batch.produced_at(row));
    automaton_.start();
    collect(row, batch.slot(row), batch.produced_at(row));
  }
  pass_on_completed(batch);
}

template <class Handle>
void Matcher::for_each_wave(const Batch& batch, Handle handle) {
  if (!batch.slots) {
    for (uint32_t row = 0; row < batch.size; ++row) handle(Rows(&row, 1));
    return;
  }
  seen_.resize(keys().table().slot_limit());
  const uint32_t* waves = tabulate(batch.size, arena(), [&](size_t row) { return seen_[batch.slots[row]]++; });
  uint32_t* const ends = tabulate(batch.size + 1, arena(), [](size_t) { return uint32_t{0}; });
  for (size_t row = 0; row < batch.size; ++row) seen_[batch.slots[row]] = 0, ++ends[waves[row] + 1];
  std::partial_sum(ends, ends + batch.size + 1, ends);
  const std::span<uint32_t> rows = arena().allocate<uint32_t>(batch.size);
  for (uint32_t row = 0; row < batch.size; ++row) rows[ends[waves[row]]++] = row;
  for (size_t wave = 0, begin = 0; begin < batch.size; begin = ends[wave++])
    handle(rows.subspan(begin, ends[wave] - begin));
}

void Matcher::take(size_t input, const Batch& batch, const Site& site) {
  Arrivals arrivals{batch, site, matches_.add_events(input, batch, arena()),
                    arena().allocate<const bool*>(filters_.size())};
  Evaluator e(context(), batch);
  for (const size_t element : readers_[input])
    arrivals.passes[element] = filters_[element].own ? e.holds(*filters_[element].own) : nullptr;
  for_each_wave(batch, [&](Rows wave) {
    for (const uint32_t row : wave) {
      automaton_.turn_to(batch.slot(row), batch.produced_at(row));
      automaton_.prepare(readers_[input], batch.times[row]);
      collect(row, batch.slot(row), batch.produced_at(row));
    }
    for (const size_t element : readers_[input]) offer(element, arrivals, wave);
  });
  pass_on_completed(batch);
}

void Matcher::offer(size_t element, const Arrivals& arrivals, Rows wave) {
  const ArenaScope scope(arena());
  const Batch& batch = arrivals.batch;
  const bool* passes = arrivals.passes[element];
  const bool* verdicts = filters_[element].rest ? test(element, arrivals, wave) : nullptr;
  const bool may_refuse = matches_.peak() >= Automaton::most_waiting ||
                          matches_.peak_of_events() >= Automaton::most_counted || !filters_[element].listed.empty();
  for (const uint32_t row : wave) {
    automaton_.turn_to(batch.slot(row), batch.produced_at(row));
    const bool may_meet = !passes || passes[row];
    const size_t waiting = automaton_.waiting_at(element).size();
    if (waiting == 0) continue;
    const bool is_checked =
        may_refuse && may_meet && (!verdicts || std::ranges::count(verdicts, verdicts + waiting, true) > 0);
    if (const std::string_view cause = is_checked ? refusal(element, batch, row) : ""; !cause.empty()) [[unlikely]] {
      arrivals.site.fail(context(), cause, batch, row);
    } else {
      automaton_.offer(element, arrivals.events[row], may_meet ? verdicts : nullptr, may_meet);
    }
    if (verdicts && may_meet) verdicts += waiting;
    collect(row, batch.slot(row), batch.produced_at(row));
  }
}

// The limit that would be passed if the element took this event, or nothing.
std::string_view Matcher::refusal(size_t element, const Batch& batch, uint32_t row) {
  if (automaton_.is_full_after(element)) return too_many_matches;
  if (automaton_.has_counted_too_many(element)) return too_many_counted;
  const auto fits = [&](size_t column) { return is_nestable(batch.columns[column].at(row)); };
  return std::ranges::all_of(filters_[element].listed, fits) ? "" : too_deep;
}

// A verdict for each match that waits at the element, on each event of the wave that has passed the first part.
const bool* Matcher::test(size_t element, const Arrivals& arrivals, Rows wave) {
  asking_.clear(), candidates_.clear();
  for (const uint32_t row : wave) {
    if (arrivals.passes[element] && !arrivals.passes[element][row]) continue;
    automaton_.turn_to(arrivals.batch.slot(row), 0);
    for (const Match match : automaton_.waiting_at(element)) asking_.push_back(row), candidates_.push_back(match);
  }
  if (asking_.empty()) return nullptr;

  const Filter& filter = filters_[element];
  const Pattern::Element& plan = pattern_.elements[element];
  Batch bare = arrivals.batch;
  bare.columns = {};
  Batch pairs = bare.select(asking_, arena());
  const std::span<Column> columns = pairs.extend(filter.needed.size(), arena());
  for (const Pattern::View& view : plan.views) {
    const RowStore& store = matches_.store_of(view.element);
    if (!any_needed(filter.needed, view.first, store)) continue;
    bool has_blanks = false;
    const RowId* events = tabulate(pairs.size, arena(), [&](size_t i) {
      const Match match = candidates_[i];
      RowId event = 0;
      if (view.element != element) {
        event = matches_.event(match, view.element, view.index);
      } else if (view.index == -1 || view.index == matches_.count(match, element)) {
        event = arrivals.events[asking_[i]];
      } else {
        event = matches_.event(match, element, view.index < 0 ? view.index + 1 : view.index);
      }
      return has_blanks |= event == 0, event;
    });
    read_events(store, {events, pairs.size}, has_blanks, filter.needed, view.first, columns, arena());
  }
  Evaluator e(context(), pairs);
  const bool* holds = e.holds(filter.rest.value());
  if (!e.failures()) return holds;
  std::optional<uint32_t> reported;
  return e.each_row([&](size_t i) {
    const std::string_view cause = e.failures()[i];
    if (!cause.empty() && std::exchange(reported, asking_[i]) != asking_[i])
      arrivals.site.fail(context(), cause, arrivals.batch, asking_[i]);
    return holds[i] && cause.empty();
  });
}

void Matcher::ring(std::span<const Slot> slots) {
  for (uint32_t row = 0; row < slots.size(); ++row) {
    automaton_.turn_to(slots[row], context().now);
    automaton_.ring(slots[row], runaway_);
    collect(row, slots[row], context().now);
  }
  pass_on_completed(context().moments(keys(), slots));
}

inline void Matcher::collect(uint32_t cause, Slot slot, Time now) {
  for (const Match match : automaton_.completed)
    completed_.push_back({cause, static_cast<uint32_t>(completed_.size()), match});
  automaton_.completed.clear();
  if (alarms_) alarms_->set(slot, automaton_.due(), now);
}

void Matcher::pass_on_completed(const Batch& causes) {
  if (completed_.empty()) return matches_.settle();
  std::ranges::sort(completed_, {}, [](const Completion& each) { return uint64_t{each.cause} << 32 | each.serial; });
  const size_t count = completed_.size();
  const auto each = [&](auto function) {
    return tabulate(count, arena(), [&](size_t i) { return function(completed_[i]); });
  };
  Batch bare = causes;
  bare.columns = {}, bare.kinds = nullptr, bare.chunks = nullptr;
  Batch batch = bare.select({each([](const Completion& done) { return done.cause; }), count}, arena());
  batch.times = each([&](const Completion& done) { return matches_.time(done.match); });
  const std::span<Column> columns = batch.extend(needed_.size(), arena());
  for (const Pattern::View& view : pattern_.views) {
    const RowStore& store = matches_.store_of(view.element);
    if (!any_needed(needed_, view.first, store)) continue;
    const int64_t index = view.index == Pattern::View::all ? 0 : view.index;
    const std::span<const RowId> events(
        each([&](const Completion& done) { return matches_.event(done.match, view.element, index); }), count);
    read_events(store, events, std::ranges::count(events, 0) > 0, needed_, view.first, columns, arena());
    if (view.index == Pattern::View::all) read_lists(view, columns);
  }
  completed_.clear();
  matches_.settle();
  push(batch);
}

void Matcher::read_lists(const Pattern::View& view, std::span<Column> columns) {
  const RowStore& store = matches_.store_of(view.element);
  for (size_t column = 0; column < store.schema().size(); ++column) {
    if (!needed_[view.first + column]) continue;
    columns[view.first + column] = tabulate(completed_.size(), arena(), [&](size_t i) {
      const std::span<RowId> events = arena().allocate<RowId>(matches_.count(completed_[i].match, view.element));
      matches_.events(completed_[i].match, view.element, events);
      const Column cells = store.read(events, column, false, arena());
      return Value::list(
          {tabulate(events.size(), arena(), [&](size_t event) { return cells.at(event); }), events.size()});
    });
  }
}

Schema Matcher::held_columns() const {
  Schema columns;
  for (const query::Input& input : query_.inputs) {
    const query::Stream& stream = plan_.streams[input.stream];
    for (const auto& [name, type] : stream.schema) columns.push_back({stream.name + "." + name, type});
  }
  return columns;
}

void Matcher::prepare_to_load(const state::SavedElement& saved) {
  for (size_t input = 0; input < query_.inputs.size(); ++input) {
    const std::string prefix = plan_.streams[query_.inputs[input].stream].name + ".";
    Schema columns;
    for (const auto& [name, type] : saved.columns) {
      if (name.starts_with(prefix)) columns.push_back({name.substr(prefix.size()), type});
    }
    matches_.store_of_input(input).expect_columns(columns);
  }
}

void Matcher::persist(Slot slot, Encoder& archive) {
  automaton_.turn_to(slot, context().now);
  automaton_.persist(archive);
}

void Matcher::persist(Slot slot, Decoder& archive) {
  automaton_.turn_to(slot, context().now);
  automaton_.persist(archive);
  collect(0, slot, context().now);
}

}  // namespace catena::engine
