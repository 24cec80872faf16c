#include "core/engine/partition.hpp"

#include "core/support/json.hpp"

namespace catena::engine {
namespace {

class Router final : public Operator {
 public:
  Router(Context& context, Keyspace& keys, const query::Partition::Key& key, bool as_text,
         const std::vector<KeyWatcher*>& watchers, Site site)
      : Operator(context), keys_(keys), key_(key), as_text_(as_text), watchers_(watchers), site_(std::move(site)) {}

  void push(const Batch& input) override {
    Batch batch = input;
    const Column key = key_.value ? by_value(*key_.value, batch) : by_range(batch);
    batch.slots = keys_.assign(encode_keys({&key, 1}, batch.size, arena()), arena());
    if (batch.chunks) {  // a chunk ends where the key changes
      uint32_t number = 0;
      batch.chunks = tabulate(batch.size, arena(), [&](size_t row) {
        return number += batch.starts_chunk(row) || batch.slots[row] != batch.slots[row - 1] ? 1 : 0;
      });
    }
    for (size_t i = 0; i < watchers_.size() && !context().rebuilding; ++i) watchers_[i]->notice(batch);
    emit_last(batch);
  }

 private:
  Column by_value(const Expr& value, Batch& batch) const {
    Column key;
    evaluate(context(), batch, site_, [&](Evaluator& e) { key = e(value); });
    if (key.nulls) {
      const Rows keyed = rows_where(batch.size, arena(), [&](size_t row) { return !key.nulls[row]; });
      batch = batch.select(keyed, arena());
      key = with_type(key.type, [&]<class T>(T) { return Column(gather(key.as<T>(), keyed, arena())); });
    }
    return as_text_ ? Column(tabulate(batch.size, arena(), [&](size_t row) { return to_text(key.at(row), arena()); }))
                    : key;
  }

  Column by_range(Batch& batch) const {
    const auto& ranges = key_.ranges;
    const auto matches = arena().allocate<const bool*>(ranges.size());
    evaluate(context(), batch, site_, [&](Evaluator& e) {
      for (size_t i = 0; i < ranges.size(); ++i) matches[i] = e.holds(ranges[i].condition);
    });
    const auto rows = arena().allocate<uint32_t>(batch.size * ranges.size());
    const auto labels = arena().allocate<std::string_view>(rows.size());
    size_t count = 0;
    for (uint32_t row = 0; row < batch.size; ++row) {
      for (size_t i = 0; i < ranges.size(); ++i) {
        rows[count] = row;
        labels[count] = ranges[i].label;
        count += matches[i][row] ? 1 : 0;
      }
    }
    batch = batch.select(rows.first(count), arena());
    return labels.data();
  }

  Keyspace& keys_;
  const query::Partition::Key& key_;
  bool as_text_;
  const std::vector<KeyWatcher*>& watchers_;
  Site site_;
};

}  // namespace

std::unique_ptr<Operator> make_router(Context& context, Keyspace& keys, const query::Partition::Key& key, bool as_text,
                                      const std::vector<KeyWatcher*>& watchers, Site site) {
  return std::make_unique<Router>(context, keys, key, as_text, watchers, std::move(site));
}

void Broadcaster::notice(const Batch& batch) {
  for (size_t row = 0; row < batch.size; ++row) add(batch.slots[row]);
}

void Broadcaster::add(Slot slot) {
  is_seen_[slot] = true;
  if (!is_listed_[slot]) is_listed_[slot] = true, slots_.push_back(slot);
}

void Broadcaster::bring_order_up_to_date() {
  if (std::exchange(has_lost_keys_, false)) {  // and their slots may have gone to other keys
    std::erase_if(slots_, [&](Slot slot) { return !(is_listed_[slot] = is_seen_[slot]); });
    in_key_order_ = 0;
  }
  const auto newcomers = slots_.begin() + static_cast<ptrdiff_t>(std::exchange(in_key_order_, slots_.size()));
  const auto by_key = [&](Slot slot) { return keys().table().key(slot); };
  std::ranges::sort(newcomers, slots_.end(), {}, by_key);
  std::ranges::inplace_merge(slots_, newcomers, {}, by_key);
}

void Broadcaster::push(const Batch& batch) {
  bring_order_up_to_date();
  const size_t width = batch.size, count = width * slots_.size();
  Batch copies = batch.select(
      {tabulate(count, arena(), [&](size_t i) { return static_cast<uint32_t>(i % width); }), count}, arena());
  copies.slots = copies.chunks = tabulate(count, arena(), [&](size_t i) { return slots_[i / width]; });
  copies.origins = tabulate(count, arena(), [&](size_t i) { return static_cast<uint32_t>(i / width); });
  copies.clock = tabulate(slots_.size(), arena(), [&](size_t) { return batch.produced_at(0); });
  const Broadcast outer = std::exchange(context().broadcast, {batch.origins[0], number_, &keys().table(), slots_});
  emit(copies);
  context().broadcast = outer;
}

Purger::Purger(Context& context, Keyspace& keys, Time idle_period)
    : Element(keys),
      context_(context),
      idle_period_(idle_period),
      activity_(keys),
      alarms_(
          context.timers, keys,
          [this](std::span<const Slot> slots) {
            for (const Slot slot : slots) look_at(slot);
          },
          idle_period) {}

void Purger::notice(const Batch& batch) {
  for (size_t row = 0; row < batch.size; ++row) {
    activity_[batch.slots[row]].last = batch.produced_at(row);
    alarms_.set(batch.slots[row], due(batch.slots[row]), batch.produced_at(row));
  }
}

void Purger::look_at(Slot slot) {
  due(slot) <= context_.now ? keys().clear(slot) : alarms_.set(slot, due(slot), context_.now);
}

}  // namespace catena::engine
