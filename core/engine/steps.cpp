#include "core/engine/steps.hpp"

#include "core/engine/functions/adapter.hpp"

namespace catena::engine {
namespace {

class Filter final : public Operator {
 public:
  Filter(Context& context, const Expr& condition, Site site, ColumnSet needed)
      : Operator(context), condition_(condition), site_(std::move(site)), needed_(std::move(needed)) {}

  void push(const Batch& input) override {
    Batch batch = input;
    const bool* passes = nullptr;
    evaluate(context(), batch, site_, [&](Evaluator& e) { passes = e.holds(condition_); });
    if (batch.kinds)
      passes = tabulate(batch.size, arena(),
                        [&](size_t row) { return passes[row] || batch.kinds[row] == EventKind::reset; });
    const Rows rows = rows_where(batch.size, arena(), [passes](size_t row) { return passes[row]; });
    if (rows.empty()) return;
    rows.size() == batch.size ? emit_last(batch) : emit_last(batch.keeping(needed_, arena()).select(rows, arena()));
  }

 private:
  const Expr& condition_;
  Site site_;
  ColumnSet needed_;
};

class Transform final : public Operator {
 public:
  Transform(Context& context, const Expr& call, Site site)
      : Operator(context),
        call_(call),
        function_(*static_cast<const StreamFunction*>(call.callee)),
        site_(std::move(site)),
        added_(function_.adds ? function_.adds(call) : Schema()) {}

  void push(const Batch& input) override {
    Batch batch = input;
    const auto added = arena().allocate<Column>(added_.size());
    evaluate(context(), batch, site_, [&](Evaluator& e) { function_.run(call_, e, added); });
    if (function_.splits) batch = split(batch, added);
    if (function_.observe && !context().rebuilding) {
      Evaluator e(context(), batch);
      function_.observe(call_, e, site_);
    }
    std::ranges::copy(added, batch.extend(batch.columns.size() + added.size(), arena()).last(added.size()).begin());
    emit(batch);
  }

 private:
  Batch split(Batch batch, std::span<Column> added) const {
    const Column lists = added[0];
    const size_t width = added.size();
    const auto blanks = std::span<const Value>(tabulate(width, arena(), [](size_t) { return Value(); }), width);
    const auto values_of = [&](size_t row) {
      if (batch.kind(row) == EventKind::reset) return blanks;
      return lists.is_null(row) ? blanks.first(0) : lists.at(row).items();
    };
    size_t count = 0;
    for (size_t row = 0; row < batch.size; ++row) count += values_of(row).size() / width;
    const auto rows = arena().allocate<uint32_t>(count);
    const auto pieces = arena().allocate<const Value*>(count);
    for (uint32_t row = 0, next = 0; row < batch.size; ++row) {
      for (auto rest = values_of(row); !rest.empty(); rest = rest.subspan(width), ++next)
        rows[next] = row, pieces[next] = rest.data();
    }
    for (size_t i = 0; i < width; ++i)
      added[i] = unbox(tabulate(count, arena(), [&](size_t piece) { return pieces[piece][i]; }), count, added_[i].type,
                       arena());
    // The pieces of an event stay in its chunk, and an id could no longer tell them apart.
    if (!batch.chunks)
      batch.chunks = tabulate(batch.size, arena(), [](size_t row) { return static_cast<uint32_t>(row); });
    batch.ids = nullptr;
    return batch.select(rows, arena());
  }

  const Expr& call_;
  const StreamFunction& function_;
  Site site_;
  Schema added_;
};

}  // namespace

std::unique_ptr<Operator> make_filter(Context& context, const Expr& condition, Site site, ColumnSet needed) {
  return std::make_unique<Filter>(context, condition, std::move(site), std::move(needed));
}

std::unique_ptr<Operator> make_transform(Context& context, const Expr& call, Site site) {
  return std::make_unique<Transform>(context, call, std::move(site));
}

}  // namespace catena::engine
