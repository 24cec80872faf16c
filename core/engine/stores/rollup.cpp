#include "core/engine/stores/rollup.hpp"

#include "core/engine/stores/periods.hpp"

namespace catena::engine {

Rollup::Rollup(Context& context, Keyspace& unkeyed, const query::Rollup& plan, Table& table, Aggregator& aggregator,
               Operator* eraser, Site site)
    : Operator(context),
      Element(unkeyed),
      plan_(plan),
      table_(table),
      aggregator_(aggregator),
      eraser_(eraser),
      site_(std::move(site)),
      alarms_(
          context.timers, unkeyed, [this](std::span<const Slot>) { purge(); }, never) {}

void Rollup::push(const Batch& input) {
  Batch batch = input;
  batch.extend(site_.schema->size(), arena());
  const Time* times = nullptr;
  evaluate(context(), batch, site_, [&](Evaluator& e) { times = e(plan_.time).as<Time>(); });
  const size_t units = plan_.units.size(), count = batch.size * units;
  const Rows repeated(tabulate(count, arena(), [&](size_t i) { return static_cast<uint32_t>(i / units); }), count);
  Batch periods = batch.select(repeated, arena());
  const std::span<Column> added = periods.extend(site_.schema->size(), arena()).last(3);
  added[0] = tabulate(count, arena(), [&](size_t i) { return start_of(plan_.units[i % units], times[i / units]); });
  added[1] = gather(times, repeated, arena());
  added[2] = tabulate(count, arena(), [&](size_t i) { return static_cast<int32_t>(plan_.units[i % units]); });
  emit(periods);
}

void Rollup::notice(const Batch& /*start*/) {
  if (next_purge_ == never) purge_at(never);
}

// An edit may have made the interval shorter, or put an end to purging.
void Rollup::purge_at(Time time) {
  next_purge_ = plan_.purge_interval == never ? never : std::min(time, after(context().now, plan_.purge_interval));
  alarms_.set(0, next_purge_, context().now);
}

void Rollup::purge() {
  Relation& rows = table_.rows;
  const std::vector<size_t>& key = table_.plan.primary_key;  // the period's start, the unit, and the other keys
  const ColumnSet all_columns(table_.plan.schema.size(), true);
  rows.for_each(0, [&](Entry entry) {
    const RowId row = rows.row(entry);
    const auto unit = static_cast<query::Rollup::Unit>(rows.store.get<int32_t>(row, key[1]));
    const Time start = rows.store.get<Time>(row, key[0]), retention = plan_.retention[unit];
    if (retention == never || std::max(after(start, retention), end_of(unit, start)) >= context().now) return;
    const ArenaScope scope(arena());
    Batch purged = context().moments(keys(), {&row, 1});
    purged.columns = rows.store.read({&row, 1}, all_columns, arena());
    aggregator_.forget(make_columns(key.size(), arena(), [&](size_t i) { return purged.columns[key[i]]; }));
    if (eraser_) eraser_->push(purged);
    rows.erase(entry);
  });
  purge_at(never);
}

}  // namespace catena::engine
