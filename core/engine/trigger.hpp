// `define trigger`: makes an event at the app's first start, or with a period, or on a schedule.
#pragma once

#include "core/engine/cron.hpp"
#include "core/engine/operator.hpp"
#include "core/query/plan.hpp"
#include "core/support/log.hpp"

namespace catena::engine {

class Trigger final : public Operator, public Element, public KeyWatcher {
 public:
  Trigger(Context& context, Keyspace& unkeyed, const query::Trigger& plan)
      : Operator(context),
        Element(unkeyed),
        period_(plan.period),
        alarms_(
            context.timers, unkeyed,
            [this](std::span<const Slot> slots) { push(this->context().moments(keys(), slots)); }, never) {
    if (plan.cron) cron_.emplace(plan.cron->text, plan.cron->at);
  }

  void push(const Batch& moment) override {
    fire_next_by(never);
    skip_if_far_behind();
    set_alarm();
    const Column triggered_time = moment.times;
    Batch event = moment;
    event.columns = {&triggered_time, 1};
    emit(event);
  }

  void notice(const Batch& start) override {
    if (due_) return;
    if (!period_ && !cron_) return push(start);
    fire_next_by(never), set_alarm();
  }

 private:
  static constexpr int64_t most_in_one_move = 1'000'000;

  // One mistyped time would otherwise keep the app busy for days.
  void skip_if_far_behind() {
    const Time target = context().target, step = due_.value() - context().now;
    if (due_ == never || step <= 0 || std::exchange(judged_, target) == target || !fires_too_often_by(target)) return;
    log::warn("the clock has jumped to {}, so a trigger leaves out over a million events", target);
    due_ = cron_ ? cron_->next_after(target - step) : target - (target - *due_) % step;
  }

  // A schedule may come in bursts, so its times are counted.
  bool fires_too_often_by(Time target) const {
    Time time = context().now;
    if (!cron_) return target / period_.value() > after(time / period_.value(), most_in_one_move);
    for (int64_t count = 0; count <= most_in_one_move; ++count) {
      time = cron_->next_after(time);
      if (time > target || time == never) return false;
    }
    return true;
  }

  void fire_next_by(Time latest) {
    const Time now = context().now;
    due_ = cron_ ? cron_->next_after(now) : period_ ? std::min(latest, after(now, *period_)) : never;
  }

  void set_alarm() { alarms_.set(0, due_.value(), context().now); }

  bool has_state(Slot /*slot*/) const override { return due_.has_value(); }
  void persist(Slot /*slot*/, Encoder& archive) override { archive(due_.value()); }
  void persist(Slot /*slot*/, Decoder& archive) override { fire_next_by(archive.read<Time>()), set_alarm(); }

  std::optional<Time> period_;
  std::optional<Cron> cron_;
  Alarms alarms_;
  std::optional<Time> due_;  // none before the start
  Time judged_ = INT64_MIN;  // the latest target of the clock
};

}  // namespace catena::engine
