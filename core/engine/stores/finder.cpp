#include "core/engine/stores/finder.hpp"

#include <cmath>

namespace catena::engine {
namespace {

const bool* equals_nothing(const Evaluator& e, const Column& value) {
  if (!is_number(value.type) || is_integer(value.type)) return value.nulls;
  return e.each_row([&](size_t row) { return !Index::rank(value, row); });
}

}  // namespace

void read_events(const RowStore& store, std::span<const RowId> rows, bool has_blanks, const ColumnSet& needed,
                 size_t first, std::span<Column> columns, Arena& arena) {
  const size_t time = first + store.schema().size();
  for (size_t column = first; column < time; ++column) {
    if (needed[column]) columns[column] = store.read(rows, column - first, has_blanks, arena);
  }
  if (time >= needed.size() || !needed[time]) return;
  columns[time] = {tabulate(rows.size(), arena, [&](size_t i) { return store.time(rows[i]); }),
                   tabulate(rows.size(), arena, [&](size_t i) { return rows[i] == 0; })};
}

Finder::Finder(const query::Search& search, Relation& rows)
    : search(search), rows(rows), needed_by_rest_(search.first_stored + rows.store.schema().size()) {
  for (const query::Search::Way& way : search.ways) {
    Index::Shape shape{{}, way.ordered_by()};
    for (const query::Search::Term& key : way.keys) shape.keys.push_back(key.column);
    for (const auto& [key, value] : way.computed_keys) shape.computed.push_back(key);
    indexes_.push_back(&rows.index(shape));
  }
  if (search.rest) mark_needed(*search.rest, 0, needed_by_rest_);
}

const Finder::Probe* Finder::probe(Evaluator& e) const {
  const bool* is_wanted = search.guard ? e.holds(*search.guard) : nullptr;
  const auto value_of = [&](const Expr& value) { return is_wanted ? e.where(is_wanted, value) : e(value); };
  return tabulate(search.ways.size(), e.arena, [&](size_t number) {
    const query::Search::Way& way = search.ways[number];
    const size_t plain = way.keys.size(), count = plain + way.computed_keys.size();
    const std::span values = make_columns(count, e.arena, [&](size_t i) {
      return value_of(i < plain ? way.keys[i].value : way.computed_keys[i - plain].second);
    });
    Probe probe{e.size, indexes_[number]->keys_for(values, e.batch, e.arena), nullptr, {}, {}};
    if (is_wanted) probe.is_hopeless = e.each_row([&](size_t row) { return !is_wanted[row]; });
    for (const Column& value : search.nulls_are_equal ? values.first(0) : values)
      probe.is_hopeless = e.either(probe.is_hopeless, equals_nothing(e, value));
    if (way.low) probe.low = value_of(way.low->value);
    if (way.high) probe.high = value_of(way.high->value);
    return probe;
  });
}

void Finder::add_candidates(size_t way, const Probe& probe, size_t row, bool one_will_do) const {
  if (probe.is_hopeless && probe.is_hopeless[row]) return;
  const Index& index = *indexes_[way];
  if (row + Relation::lookahead < probe.size) rows.prefetch_look_ups(index, probe.keys + row);
  if (!index.shape.ordered_by && !one_will_do) return index.find(probe.keys[row], found_);
  if (!index.shape.ordered_by)
    return index.first(probe.keys[row]) == no_entry ? void() : found_.push_back(index.first(probe.keys[row]));
  const std::optional<int64_t> low = probe.low.values ? Index::rank(probe.low, row) : INT64_MIN;
  const std::optional<int64_t> high = probe.high.values ? Index::rank(probe.high, row) : INT64_MAX;
  if (low && high) index.find(probe.keys[row], *low, *high, found_);
}

std::span<const Entry> Finder::find(const Probe* probes, size_t row, Slot owner, bool one_will_do) const {
  found_.clear();
  if (indexes_.empty()) rows.for_each(owner, [&](Entry entry) { found_.push_back(entry); });
  for (size_t way = 0; way < indexes_.size(); ++way) add_candidates(way, probes[way], row, one_will_do);
  if (found_.size() > 1 && !indexes_.empty() &&
      (indexes_.size() > 1 || indexes_[0]->shape.ordered_by || rows.has_moved_entries())) {
    rows.sort_by_age(found_);
    found_.erase(std::ranges::unique(found_).begin(), found_.end());
  }
  return found_;
}

Batch Finder::pair(const Batch& batch, Rows asking, std::span<const RowId> found, bool has_blanks,
                   const ColumnSet& needed, Arena& arena) const {
  Batch wide = batch;
  wide.extend(needed.size(), arena);
  Batch pairs = wide.keeping(needed, arena).select(asking, arena);
  read_events(rows.store, found, has_blanks, needed, search.first_stored, pairs.extend(needed.size(), arena), arena);
  pairs.ids = found.data();
  return pairs;
}

const bool* Finder::contains(Evaluator& e) const {
  Batch unkeyed = e.batch;  // a table is the same for all the keys of a partition
  unkeyed.slots = nullptr;
  Evaluator outside(e.context, unkeyed);
  const Probe* probes = probe(outside);
  bool* const result = e.each_row([](size_t) { return false; });
  for (uint32_t row = 0; row < e.size; ++row) {
    if (outside.failures() && !outside.failures()[row].empty()) e.fail(row, outside.failures()[row]);
    for (const Entry entry : e.is_wanted(row) ? find(probes, row, 0, !search.rest) : std::span<const Entry>()) {
      if (!search.rest) result[row] = true;
      if (search.rest) asking_.push_back(row), candidates_.push_back(rows.row(entry));
    }
    if (!search.rest || asking_.empty() || (asking_.size() < block_size && row + 1 < e.size)) continue;
    test_for_any(e, asking_, *search.rest, result,
                 [&] { return pair(unkeyed, asking_, candidates_, false, needed_by_rest_, e.arena); });
    asking_.clear(), candidates_.clear();
  }
  return result;
}

void test_for_any(Evaluator& e, Rows asking, const Expr& condition, bool* result,
                  const std::function<Batch()>& make_pairs) {
  const OwnedArena::Mark mark = e.context.arena.mark();
  const Batch pairs = make_pairs();
  Evaluator inside(e.context, pairs);
  const bool* holds = inside.holds(condition);
  for (size_t i = 0; i < pairs.size; ++i) {
    result[asking[i]] |= holds[i];
    if (inside.failures() && !inside.failures()[i].empty()) e.fail(asking[i], inside.failures()[i]);
  }
  if (!inside.failures()) e.context.arena.rewind(mark);
}

}  // namespace catena::engine
