#include "core/engine/partition.hpp"

#include "core/support/json.hpp"

namespace catena::engine {
namespace {

class Router final : public Operator {
 public:
  Router(Context& context, Keyspace& keys, const query::Partition::Key& key, bool as_text, Site site)
      : Operator(context), keys_(keys), key_(key), as_text_(as_text), site_(std::move(site)) {}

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
    emit(batch);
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
  Site site_;
};

}  // namespace

std::unique_ptr<Operator> make_router(Context& context, Keyspace& keys, const query::Partition::Key& key, bool as_text,
                                      Site site) {
  return std::make_unique<Router>(context, keys, key, as_text, std::move(site));
}

void Broadcaster::push(const Batch& batch) {
  // No key is ever removed, so the new ones are the last slots.
  const KeyTable& table = keys().table();
  const auto known = static_cast<ptrdiff_t>(in_key_order_.size());
  const auto by_key = [&](Slot slot) { return table.key(slot); };
  while (in_key_order_.size() < table.size()) in_key_order_.push_back(in_key_order_.size());
  std::ranges::sort(in_key_order_.begin() + known, in_key_order_.end(), {}, by_key);
  std::ranges::inplace_merge(in_key_order_, in_key_order_.begin() + known, {}, by_key);

  const size_t width = batch.size, count = width * table.size();
  Batch copies = batch.select(
      {tabulate(count, arena(), [&](size_t i) { return static_cast<uint32_t>(i % width); }), count}, arena());
  copies.slots = copies.chunks = tabulate(count, arena(), [&](size_t i) { return in_key_order_[i / width]; });
  emit(copies);
}

}  // namespace catena::engine
