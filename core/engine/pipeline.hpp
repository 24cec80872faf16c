// The operators of one query, built from its plan.
#pragma once

#include "core/engine/aggregator.hpp"
#include "core/engine/junction.hpp"
#include "core/engine/patterns/matcher.hpp"
#include "core/engine/rate_limiter.hpp"
#include "core/engine/stores/join.hpp"
#include "core/engine/stores/rollup.hpp"
#include "core/engine/stores/stores.hpp"
#include "core/engine/windows/window.hpp"

namespace catena::engine {

/// Owns operators.
class Assembly {
 protected:
  template <class T>
  T* add(std::unique_ptr<T> made, Operator* consumer = nullptr) {
    T* const result = made.get();
    if (consumer) result->consumers.push_back(consumer);
    operators_.push_back(std::move(made));
    return result;
  }

  std::vector<std::unique_ptr<Operator>> operators_;
};

/// The end of a query.
class Outlet final : public Operator {
 public:
  Outlet(Context& context, bool keeps_keys) : Operator(context), keeps_keys_(keeps_keys) {}

  void push(const Batch& output) override {
    for (const EventCallback& callback : callbacks) callback(output);
    if (!output.kinds && (keeps_keys_ || !output.slots)) return emit_last(output);
    Batch batch = output;
    batch.kinds = nullptr;  // in its next stream, an expired event is a new one
    if (!keeps_keys_) batch.slots = nullptr;
    emit_last(batch);
  }

  std::vector<EventCallback> callbacks;

 private:
  bool keeps_keys_;
};

class Pipeline : Assembly {
 public:
  struct Surroundings {
    Context& context;
    const query::Plan& plan;
    Stores& stores;
    /// Where inserts go, by stream.
    std::span<Junction* const> streams;
    Keyspace& keys;
  };
  struct Input {
    Operator* head = nullptr;  // nullptr if its events could change nothing
    Port* port = nullptr;      // see Junction::add_reader
    Port* side = nullptr;      // of a join
    Window* window = nullptr;
    std::vector<std::pair<const query::Step*, Window*>> reorderers = {};
  };

  Pipeline(const query::Query& plan, const Surroundings& around);

  /// Between steps.
  void tidy();
  bool needs_tidying() const { return !keyspaces_.empty() || !relations_.empty() || limiter; }

  const query::Query& plan;
  /// Beside those of the plan. An on-demand query has one.
  std::vector<Input> inputs;
  Matcher* matcher = nullptr;
  Rollup* rollup = nullptr;
  Aggregator* aggregator = nullptr;
  RateLimiter* limiter = nullptr;
  Outlet* outlet = nullptr;
  std::vector<KeyWatcher*> watchers;
  bool can_fail = false;
  /// What it sends to databases, and what stays.
  query::Notes notes;

 private:
  Site site_of(const Schema& row, std::optional<size_t> input, size_t first = 0) const;
  Site selection_site() const;
  const WindowType* window_of(size_t input) const;
  Aggregator::Input traffic_of(size_t input) const;
  Aggregator::Input traffic() const;
  Triggering triggering_of(const query::Join::Side& side) const;
  Port* build_end();
  Port* build_remote_writer(const query::Change& change, const Schema& row);
  Operator* build_selection(ColumnSet& needed, bool is_grouped_elsewhere = false);
  void build_operators();
  void build_limiter();
  void build_steps(size_t input, Operator* next, ColumnSet needed, bool emits_expired, bool is_mirrored);
  void build_join(Operator* next, const ColumnSet& needed);
  void build_remote_join(const query::Join::Side& side, const query::Join::Side& stored);
  void connect_side(const query::Join::Side& side, Port* port, ColumnSet needed, bool emits_expired);
  void build_pattern(Operator* next, const ColumnSet& needed);

  Surroundings around_;
  Context& context_;
  std::string name_;
  const Schema outputs_;
  query::Selection selection_;  // less what a database does
  bool looks_in_tables_ = false;
  Port* writer_ = nullptr;
  Projector* projector_ = nullptr;
  Memberships memberships_;
  std::deque<Keyspace> keyspaces_;
  std::deque<Relation> relations_;
};

}  // namespace catena::engine
