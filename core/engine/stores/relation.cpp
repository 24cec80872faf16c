#include "core/engine/stores/relation.hpp"

#include <absl/container/btree_set.h>

#include <cmath>

#include "core/engine/evaluate.hpp"

namespace catena::engine {

struct Index::Tree : absl::btree_set<std::tuple<Slot, int64_t, Entry>> {};

Index::Index(Shape shape) : shape(std::move(shape)), ordered_(std::make_unique<Tree>()) {}
Index::~Index() = default;

bool Index::Shape::operator==(const Shape& other) const {
  return keys == other.keys && ordered_by == other.ordered_by &&
         std::ranges::equal(computed, other.computed, query::are_same);
}

const Slot* Index::keys_for(std::span<const Column> values, const Batch& batch, Arena& arena) {
  if (values.empty() && !batch.slots)
    return keys_.assign({tabulate(batch.size, arena, [](size_t) { return std::string_view(""); }), batch.size}, arena);
  const auto part = [&](size_t i) { return i < values.size() ? values[i] : Column(Type::int32, batch.slots, nullptr); };
  if (batch.slots) values = make_columns(values.size() + 1, arena, part);
  return keys_.assign(encode_keys(values, batch.size, arena), arena);
}

void Index::find(Slot key, std::vector<Entry>& found) const {
  links_.for_each(lists_[key], [&](Entry entry) { found.push_back(entry); });
}

void Index::find(Slot key, int64_t low, int64_t high, std::vector<Entry>& found) const {
  const std::tuple last(key, high, no_entry);
  for (auto each = ordered_->lower_bound({key, low, 0}); each != ordered_->end() && *each <= last; ++each)
    found.push_back(std::get<2>(*each));
}

std::optional<int64_t> Index::rank(const Column& numbers, size_t row) {
  if (numbers.is_null(row)) return std::nullopt;
  return with_number_type(numbers.type, [&]<class T>(T) -> std::optional<int64_t> {
    const T number = numbers.as<T>()[row];
    if constexpr (std::integral<T>) return number;
    if (std::isnan(number)) return std::nullopt;
    const auto magnitude = std::bit_cast<int64_t>(std::abs(static_cast<double>(number)));
    return number < 0 ? -magnitude : magnitude;
  });
}

void Index::note(const Batch& batch, const RowId* rows, Context& context) {
  const auto value_of = [&](size_t i) {
    if (i < shape.keys.size()) return batch.columns[shape.keys[i]];
    Evaluator e(context, batch);
    Column value = e(shape.computed[i - shape.keys.size()]);
    if (e.failures())
      value.nulls = e.either(value.nulls, e.each_row([&](size_t row) { return !e.failures()[row].empty(); }));
    return value;
  };
  const size_t count = shape.keys.size() + shape.computed.size();
  const Slot* keys = keys_for(make_columns(count, context.arena, value_of), batch, context.arena);
  for (size_t i = 0; i < batch.size; ++i) {
    if (rows[i] >= places_.size()) places_.resize(rows[i] + 1);
    places_[rows[i]] = keys[i];
  }
  if (!shape.ordered_by) return;
  ranks_.resize(places_.size());
  for (size_t i = 0; i < batch.size; ++i) ranks_[rows[i]] = rank(batch.columns[*shape.ordered_by], i);
}

ColumnSet Index::columns_read(size_t width) const {
  ColumnSet columns(width);
  for (const size_t key : shape.keys) columns[key] = true;
  for (const Expr& key : shape.computed) mark_needed(key, 0, columns);
  if (shape.ordered_by) columns[*shape.ordered_by] = true;
  return columns;
}

void Index::link(Entry entry, RowId row) {
  links_.append(lists_[places_[row]], entry);
  if (const auto rank = shape.ordered_by ? ranks_[row] : std::nullopt) ordered_->emplace(places_[row], *rank, entry);
}

void Index::unlink(Entry entry, RowId row) {
  links_.remove(lists_[places_[row]], entry);
  if (const auto rank = shape.ordered_by ? ranks_[row] : std::nullopt) ordered_->erase({places_[row], *rank, entry});
}

Relation::Relation(Context& context, Keyspace& owners, Schema schema)
    : store(std::move(schema)), context_(context), owners_(owners), owned_(owners.table().slot_limit()) {
  owners.enrol(*this);
}

Index& Relation::index(const Index::Shape& shape) {
  const auto found = std::ranges::find(indexes_, shape, &Index::shape);
  if (found != indexes_.end()) return **found;
  Index& index = *indexes_.emplace_back(std::make_unique<Index>(shape));
  for (Slot owner = 0; owner < owned_.size(); ++owner) {
    for_each(owner, [&](Entry entry) {
      note_stored(index, {&rows_[entry], 1}, owner);
      index.link(entry, rows_[entry]);
    });
  }
  return index;
}

void Relation::note_stored(Index& index, std::span<const RowId> rows, Slot owner) {
  OwnedArena& arena = context_.arena;
  const ArenaScope scope(arena);
  Batch batch;
  batch.size = rows.size();
  if (owners_.has_keys()) batch.slots = tabulate(rows.size(), arena, [&](size_t) { return owner; });
  batch.columns = store.read(rows, index.columns_read(store.schema().size()), arena);
  index.note(batch, rows.data(), context_);
}

const RowId* Relation::stage(const Batch& batch) {
  const RowId* rows = store.add(batch, context_.arena);
  for (const auto& index : indexes_) index->note(batch, rows, context_);
  return rows;
}

Entry Relation::insert(RowId row, Slot owner) {
  if (free_.empty()) free_.push_back(rows_.size()), rows_.emplace_back(), origins_.emplace_back();
  const Entry entry = free_.back();
  free_.pop_back();
  rows_[entry] = row;
  origins_[entry] = {next_serial_++, owner};
  links_.append(owned_[owner], entry);
  for (const auto& index : indexes_) index->link(entry, row);
  return entry;
}

void Relation::replace(Entry entry, RowId row) {
  const RowId old = std::exchange(rows_[entry], row);
  for (const auto& index : indexes_) {
    if (index->places_[old] == index->places_[row] &&
        (!index->shape.ordered_by || index->ranks_[old] == index->ranks_[row]))
      continue;
    index->unlink(entry, old);
    index->link(entry, row);
    has_moved_entries_ = true;
  }
  discard(old);
}

void Relation::erase(Entry entry) {
  for (const auto& index : indexes_) index->unlink(entry, rows_[entry]);
  links_.remove(owned_[origins_[entry].owner], entry);
  discard(rows_[entry]);
  free_.push_back(entry);
}

void Relation::clear(Slot owner) {
  for_each(owner, [&](Entry entry) { erase(entry); });
}

void Relation::sort_by_age(std::span<Entry> entries) const {
  std::ranges::sort(entries, {}, [&](Entry entry) { return origins_[entry].serial; });
}

void Relation::free_retired() {
  store.release(retired_);
  retired_.clear();
}

void Relation::tidy() {
  if (!retired_.empty()) free_retired();
  for (const auto& index : indexes_) index->keys_.tidy();
}

void Relation::persist(Slot owner, Encoder& archive) const {
  size_t count = 0;
  for_each(owner, [&](Entry) { ++count; });
  archive.count(count);
  for_each(owner, [&](Entry entry) { store.save(rows_[entry], archive); });
}

void Relation::persist(Slot owner, Decoder& archive) {
  for (size_t left = archive.length(); left > 0;) {
    const ArenaScope scope(context_.arena);
    const size_t count = std::min<size_t>(left, 1024);
    const std::span rows(tabulate(count, context_.arena, [&](size_t) { return store.load(archive); }), count);
    for (const auto& index : indexes_) note_stored(*index, rows, owner);
    for (const RowId row : rows) insert(row, owner);
    left -= count;
  }
}

}  // namespace catena::engine
