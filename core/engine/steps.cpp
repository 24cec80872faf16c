#include "core/engine/steps.hpp"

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
    emit(rows.size() == batch.size ? batch : batch.keeping(needed_, arena()).select(rows, arena()));
  }

 private:
  const Expr& condition_;
  Site site_;
  ColumnSet needed_;
};

class Transform final : public Operator {
 public:
  Transform(Context& context, const Expr& call, Site site)
      : Operator(context), call_(call), site_(std::move(site)), added_(call.callee->adds(call).size()) {}

  void push(const Batch& input) override {
    Batch batch = input;
    const auto added = arena().allocate<Column>(added_);
    evaluate(context(), batch, site_,
             [&](Evaluator& e) { static_cast<const StreamFunction*>(call_.callee)->run(call_, e, added); });
    std::ranges::copy(added, batch.extend(batch.columns.size() + added_, arena()).last(added_).begin());
    emit(batch);
  }

 private:
  const Expr& call_;
  Site site_;
  size_t added_;
};

}  // namespace

std::unique_ptr<Operator> make_filter(Context& context, const Expr& condition, Site site, ColumnSet needed) {
  return std::make_unique<Filter>(context, condition, std::move(site), std::move(needed));
}

std::unique_ptr<Operator> make_transform(Context& context, const Expr& call, Site site) {
  return std::make_unique<Transform>(context, call, std::move(site));
}

}  // namespace catena::engine
