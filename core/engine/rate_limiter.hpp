// `output ... every ...`: holds back a query's output, for each key of a partition by itself.
#pragma once

#include "core/engine/runaway.hpp"
#include "core/engine/stores/relation.hpp"
#include "core/query/query.hpp"

namespace catena::engine {

/// It takes the selection's outputs, the last of which are the keys of `group by`, and passes on the others.
class RateLimiter : public Operator, public Element, public KeyWatcher {
 public:
  RateLimiter(Context& context, Keyspace& keys, const query::Query& query);

  void push(const Batch& input) final;
  void notice(const Batch& batch) final;
  virtual void tidy() { held_.tidy(); }
  /// What its state depends on, besides its columns and groups.
  virtual std::string variant() const { return ""; }
  const Schema& held_columns() const { return held_.store.schema(); }

 protected:
  struct Clock {
    int64_t count = 0;
    Time beat = never;  // periods end a whole number of them after this
    bool is_empty() const { return count == 0 && beat == never; }
  };

  virtual void stage(const Batch& batch) { staged_ = held_.stage(batch); }
  virtual void on_row(const Batch& batch, size_t row) = 0;
  virtual void on_time(Slot slot) = 0;
  /// When on_time() is next due, for a key that holds rows.
  virtual Time due(Slot slot, Time now) const;
  virtual std::span<const Column> read_passed();

  void pass(RowId row) { passed_.push_back(row), causes_.push_back(cause_); }
  std::vector<size_t> group_columns() const;
  void persist(Slot slot, Encoder& archive) override;
  void persist(Slot slot, Decoder& archive) override;
  void prepare_to_load(const state::SavedElement& saved) override { held_.store.expect_columns(saved.columns); }

  const query::syntax::OutputRate& rate_;
  const query::Selection& selection_;
  const size_t expired_column_, mark_column_;
  const std::optional<size_t> having_column_;
  Relation held_;
  SlotStates<Clock> clocks_;
  const RowId* staged_ = nullptr;
  std::vector<RowId> passed_;

 private:
  void react(const Batch& causes, const std::function<void(size_t)>& handle);
  void ring(std::span<const Slot> slots);
  void set_alarm(Slot slot, Time now);
  bool has_state(Slot slot) const final { return !held_.is_empty(slot) || !clocks_[slot].is_empty(); }

  std::optional<Alarms> alarms_;
  Runaway runaway_{context()};
  std::vector<uint32_t> causes_;
  uint32_t cause_ = 0;
};

/// `is_windowed` says whether the query's rows expire.
std::unique_ptr<RateLimiter> make_rate_limiter(Context& context, Keyspace& keys, const query::Query& query,
                                               bool is_windowed);

}  // namespace catena::engine
