#include "core/engine/aggregator.hpp"

namespace catena::engine {

Aggregator::Aggregator(Context& context, const query::Selection& selection, Site site, Keyspace& partition,
                       Keyspace& groups, Input input, Projector& projector)
    : Operator(context),
      selection_(selection),
      projector_(projector),
      site_(std::move(site)),
      partition_(partition),
      groups_(groups),
      has_resets_(input.has_resets) {
  for (const Expr& call : selection.aggregates) {
    const auto* type = static_cast<const AggregateType*>(call.callee);
    entries.push_back({&call, type, type->make(call, groups, input.has_expired && !type->is_forever)});
  }
  if (has_resets_ && &groups != &partition) touched_.emplace(partition), marks_.emplace(groups);
}

void Aggregator::push(const Batch& input) {
  Batch batch = input;
  const auto keys = arena().allocate<Column>(selection_.group_by.size());
  const auto work = arena().allocate<Aggregate::Work>(entries.size());
  evaluate(context(), batch, site_, [&](Evaluator& e) {
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = e(selection_.group_by[i]);
    for (size_t i = 0; i < work.size(); ++i) {
      const std::vector<Expr>& arguments = entries[i].call->operands;
      work[i].input = arguments.empty() ? Column() : e(arguments[0]);
    }
  });
  const Slot* groups = find_groups(batch, keys);
  const auto columns = batch.extend(selection_.first_aggregate() + entries.size() + 1, arena());
  columns.back() = {Type::int32, groups, nullptr};
  for (size_t i = 0; i < work.size(); ++i) {
    work[i] = {entries[i].aggregate->prepare(work[i].input, batch.size, arena()),
               batch.kinds,
               groups,
               arena().allocate<char>(batch.size * width_of(entries[i].call->type)).data(),
               arena().allocate<bool>(batch.size).data(),
               entries[i].call->type == Type::object ? rows_to_be_projected(batch) : nullptr};
  }
  run(batch, groups, work);
  if (context().rebuilding) return;

  for (size_t i = 0; i < work.size(); ++i) {
    columns[selection_.first_aggregate() + i] = {entries[i].call->type, work[i].results,
                                                 work[i].has_nulls ? work[i].nulls : nullptr};
  }
  emit(batch);
}

const Slot* Aggregator::find_groups(const Batch& batch, std::span<const Column> key_columns) {
  if (key_columns.empty())
    return batch.slots ? batch.slots : tabulate(batch.size, arena(), [](size_t) { return Slot{0}; });
  std::span<const std::string_view> keys = encode_keys(key_columns, batch.size, arena());
  if (batch.slots) {
    const auto in_partition = [&](size_t row) {
      return join_keys(partition_.table().key(batch.slots[row]), keys[row], arena());
    };
    keys = {tabulate(batch.size, arena(), in_partition), batch.size};
  }
  return groups_.assign(keys, arena());
}

// A set costs its size to build, so building one after each row of a large batch would take quadratic time.
const bool* Aggregator::rows_to_be_projected(const Batch& batch) {
  bool* const wanted = tabulate(batch.size, arena(), [](size_t) { return false; });
  for (const uint32_t row : context().rebuilding ? Rows() : projector_.choose_rows(batch)) wanted[row] = true;
  return wanted;
}

void Aggregator::run(const Batch& batch, const Slot* groups, std::span<Aggregate::Work> work) {
  for (size_t begin = 0, end = 0; begin < batch.size; begin = end + 1) {
    end = has_resets_ ? std::find(batch.kinds + begin, batch.kinds + batch.size, EventKind::reset) - batch.kinds
                      : batch.size;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (!context().rebuilding || entries[i].is_rebuilding) entries[i].aggregate->update(work[i], begin, end, arena());
    }
    for (size_t row = begin; touched_ && row < end; ++row) touch(batch.slot(row), groups[row]);
    if (end < batch.size) reset(batch.slot(end));
  }
}

void Aggregator::touch(Slot partition_slot, Slot group) {
  if (!std::exchange((*marks_)[group].is_touched, true)) (*touched_)[partition_slot].groups.push_back(group);
}

void Aggregator::reset(Slot partition_slot) {
  const auto reset_group = [&](Slot group) {
    for (const Entry& entry : entries) {
      if (!entry.type->is_forever) entry.aggregate->reset(group);
    }
  };
  if (!touched_) return reset_group(partition_slot);
  std::vector<Slot>& groups = (*touched_)[partition_slot].groups;
  for (const Slot group : groups) reset_group(group), marks_->clear(group);
  groups.clear();
}

void Aggregator::find_groups_to_reset() {
  for (Slot group = 0; touched_ && group < groups_.table().slot_limit(); ++group) {
    const ArenaScope scope(arena());
    const std::string_view key = partition_.has_keys() ? first_key(groups_.table().key(group)) : "";
    touch(*partition_.assign({&key, 1}, arena()), group);
  }
}

}  // namespace catena::engine
