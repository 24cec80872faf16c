#include "core/engine/aggregator.hpp"

namespace catena::engine {

class Aggregator::Families final : public SlotUser {
 public:
  Families(Keyspace& partition, Keyspace& groups) : groups_(groups), members_(*this) {
    partition.enrol(*this), groups.enrol(members_);
  }

  void add(Slot owner, Slot group) {
    if (members_.owners[group] == Links::none) links_.append(lists_[members_.owners[group] = owner], group);
  }

 private:
  struct Members final : SlotUser {
    explicit Members(Families& families) : families(families) {}

    void grow(size_t slot_limit) override { owners.resize(slot_limit, Links::none); }
    bool is_empty(Slot /*group*/) const override { return true; }
    void clear(Slot group) override {
      if (owners[group] != Links::none)
        families.links_.remove(families.lists_[std::exchange(owners[group], Links::none)], group);
    }

    Families& families;
    std::vector<Slot> owners;
  };

  void grow(size_t slot_limit) override { lists_.resize(slot_limit); }
  bool is_empty(Slot owner) const override { return lists_[owner].is_empty(); }
  void clear(Slot owner) override {
    links_.for_each(lists_[owner], [&](Slot group) { groups_.clear(group); });
  }

  Keyspace& groups_;
  Members members_;
  Links links_;
  std::vector<Links::List> lists_;
};

Aggregator::~Aggregator() = default;

Aggregator::Aggregator(Context& context, const query::Selection& selection, Site site, Keyspace& partition,
                       Keyspace& groups, Input input, Projector& projector)
    : Operator(context),
      departures(input.departures),
      selection_(selection),
      projector_(projector),
      site_(std::move(site)),
      partition_(partition),
      groups_(groups),
      has_resets_(input.has_resets),
      input_width_(selection.input.size()),
      keys_(selection.group_by.size()),
      columns_(selection.first_aggregate() + selection.aggregates.size() + 1) {
  columns_.back().type = Type::int32;
  for (const Expr& call : selection.aggregates) {
    const auto* type = static_cast<const AggregateType*>(call.callee);
    const bool removes = departures != Departures::none && !type->is_forever;
    const bool is_shuffled = removes && departures == Departures::any_order && type->make_for_any_order;
    entries.push_back({&call, type,
                       is_shuffled ? type->make_for_any_order(call, groups) : type->make(call, groups, removes),
                       &columns_[selection.first_aggregate() + entries.size()]});
  }
  if (has_resets_ && &groups != &partition) touched_.emplace(partition), marks_.emplace(groups);
  if (input.is_purged && &groups != &partition) families_ = std::make_unique<Families>(partition, groups);
}

void Aggregator::push(const Batch& input) {
  Batch batch = input;
  evaluate(context(), batch, site_, [&](Evaluator& e) {
    Column* key = keys_.data();
    for (const Expr& each : selection_.group_by) *key++ = e(each);
    for (Entry& entry : entries)
      entry.work.input = entry.call->operands.empty() ? Column() : e(entry.call->operands[0]);
  });
  const Slot* groups = find_groups(batch);
  for (size_t row = 0; families_ && row < batch.size; ++row) families_->add(batch.slots[row], groups[row]);
  std::ranges::copy(batch.columns.first(std::min(batch.columns.size(), input_width_)), columns_.begin());
  columns_.back().values = groups;
  batch.columns = columns_;
  for (Entry& entry : entries) {
    Aggregate::Work& work = entry.work;
    work.input = entry.aggregate->prepare(work.input, batch.size, arena());
    work.kinds = batch.kinds, work.groups = groups, work.has_nulls = false;
    work.results = arena().allocate<char>(batch.size * width_of(entry.call->type)).data();
    work.nulls = arena().allocate<bool>(batch.size).data();
    if (entry.call->type >= Type::string) work.wanted = rows_to_be_projected(batch);
  }
  run(batch, groups);
  if (context().rebuilding) return;

  for (const Entry& entry : entries)
    *entry.result = {entry.call->type, entry.work.results, entry.work.has_nulls ? entry.work.nulls : nullptr};
  emit_last(batch);
}

inline const Slot* Aggregator::find_groups(const Batch& batch) {
  if (keys_.empty()) return batch.slots ? batch.slots : tabulate(batch.size, arena(), [](size_t) { return Slot{0}; });
  std::span<const std::string_view> keys = encode_keys(keys_, batch.size, arena());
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

inline void Aggregator::run(const Batch& batch, const Slot* groups) {
  for (size_t begin = 0, end = 0; begin < batch.size; begin = end + 1) {
    end = has_resets_ && batch.kinds
              ? std::find(batch.kinds + begin, batch.kinds + batch.size, EventKind::reset) - batch.kinds
              : batch.size;
    for (Entry& entry : entries) {
      if (!context().rebuilding || entry.is_rebuilding) entry.aggregate->update(entry.work, begin, end, arena());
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

void Aggregator::find_owners_of_groups() {
  for (Slot group = 0; (touched_ || families_) && group < groups_.table().slot_limit(); ++group) {
    const ArenaScope scope(arena());
    const std::string_view key = partition_.has_keys() ? first_key(groups_.table().key(group)) : "";
    const Slot owner = *partition_.assign({&key, 1}, arena());
    if (touched_) touch(owner, group);
    if (families_) families_->add(owner, group);
  }
}

void Aggregator::forget(std::span<const Column> keys) {
  groups_.clear(*groups_.assign(encode_keys(keys, 1, arena()), arena()));
}

}  // namespace catena::engine
