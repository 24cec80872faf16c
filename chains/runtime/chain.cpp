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
  return {id, transport->api.name, XXH3_64bits(options.data(), options.size()), {channels.begin(), channels.end()}};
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

bool Chain::close_output() {
  if (courier_ && !courier_->stop(std::chrono::seconds(1))) return false;
  courier_.reset();
  if (!pipeline_) return true;
  for (const std::unique_ptr<Instance>& codec : pipeline_->encoders) codec->stop(&catena_plugin::shutdown);
  pipeline_.reset();
  return true;
}

void Chain::abandon() {
  if (is_open_) return;
  const std::lock_guard lock(intake_mutex_);
  is_abandoned_ = true;
  intake_changed_.notify_all();
}

}  // namespace catena::chains
