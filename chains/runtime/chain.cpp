#include "chains/runtime/chain.hpp"

#include <xxhash.h>

#include "chains/runtime/runtime.hpp"
#include "chains/runtime/stage.hpp"

namespace catena::chains {

state::ChainProfile Chain::profile(const Pipeline& with) const {
  const std::string options = transport->fingerprint();
  std::set<std::string> channels(with.host.channels.begin(), with.host.channels.end());
  if (!with.host_element.options.find("subscribeChannels")) channels = {id};
  if (transport->shape().output == 0) channels.clear();
  const uint64_t hash = XXH3_64bits(options.data(), options.size()), source = transport->shape().source;
  return {id, transport->api.name, hash, source == 0 ? hash : source, {channels.begin(), channels.end()}};
}

void Chain::submit(Batch batch, const uint64_t* tags, Value position) {
  unsettled_ += tags ? 1 : 0;
  HostBatch::of(batch).begin(*this, tags, position);
  report_rejections(*transport, true, batch);
  std::unique_lock lock(intake_mutex_);
  intake_changed_.wait(lock, [&] { return is_open_ || is_abandoned_; });
  if (is_open_) pipeline_->decode(std::move(batch), 0);
}

void Chain::on_verdicts(std::span<const catena_verdict> verdicts) {
  for (const catena_verdict& verdict : verdicts) {
    if (verdict.outcome == CATENA_REFUSED)
      transport->placement.runtime->dead_letters->note_refusal(id, Value(verdict.rejections->cause).text());
  }
  if (transport->api.settled) transport->api.settled(transport->self, verdicts.data(), verdicts.size());
  --unsettled_;
}

void Chain::open(std::unique_ptr<Pipeline> started) {
  const std::lock_guard lock(intake_mutex_);
  pipeline_ = std::move(started);
  batch_limit_ = pipeline_->batch_limit;
  if (transport->shape().output != 0) {
    auto outbox =
        pipeline_->runtime->sequencer->with_correlator([&](Correlator& correlator) { return correlator.outbox(id); });
    courier_ = std::make_unique<Courier>(std::move(outbox), *pipeline_, *transport);
  }
  is_open_ = true;
  intake_changed_.notify_all();
}

void Chain::close_intake() {
  if (!is_open_.exchange(false)) return;
  const std::lock_guard lock(intake_mutex_);  // waits for the batch that is under way
  for (const std::unique_ptr<Instance>& codec : pipeline_->decoders) codec->stop(&catena_plugin::shutdown);
}

void Chain::close_output() {
  if (courier_ && !courier_->stop(std::chrono::seconds(1))) {
    log::warn("the transport of '{}' is stuck in a call", id);
    left_behind_.emplace_back(std::move(pipeline_), std::move(courier_));
  }
  courier_.reset();
  if (!pipeline_) return;
  for (const std::unique_ptr<Instance>& codec : pipeline_->encoders) codec->stop(&catena_plugin::shutdown);
  pipeline_.reset();
}

bool Chain::is_stuck() const {
  return std::ranges::any_of(left_behind_, [](const auto& each) { return !each.second->stop({}); });
}

void Chain::abandon() {
  if (is_open_) return;
  const std::lock_guard lock(intake_mutex_);
  is_abandoned_ = true;
  intake_changed_.notify_all();
}

}  // namespace catena::chains
