// The second half of `select`: works out the outputs, and applies `having`, `order by`, `offset` and `limit`.
#pragma once

#include "core/engine/evaluate.hpp"

namespace catena::engine {

class Projector final : public Operator {
 public:
  Projector(Context& context, const query::Selection& selection, Site site);

  /// Over all the columns that it is given.
  const ColumnSet& needed() const { return needed_; }
  /// The rows that it will go on to project. Only the kinds, chunks and groups of the batch are read.
  std::span<uint32_t> choose_rows(const Batch& batch);
  void push(const Batch& input) override;

 private:
  void emit_chosen(Batch& batch, const bool* passes, std::span<const Column> outputs);
  std::span<uint32_t> last_of_each_group(const Batch& batch, std::span<uint32_t> rows);
  std::span<uint32_t> rank(const Batch& batch, std::span<uint32_t> rows) const;
  bool comes_before(const Batch& batch, uint32_t a, uint32_t b) const;

  const query::Selection& selection_;
  Site site_;
  size_t width_;
  bool summarises_;  // a chunk gives one row for each group
  bool filters_first_;
  bool ranks_;
  bool reads_outputs_ = false;  // so they must stand beside its inputs
  ColumnSet needed_;
  std::vector<uint32_t> place_of_group_;
};

}  // namespace catena::engine
