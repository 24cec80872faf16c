#include "chains/runtime/pipeline.hpp"

#include "chains/runtime/runtime.hpp"
#include "chains/runtime/stage.hpp"

namespace catena::chains {

void Pipeline::decode(Batch batch, size_t first_stage) const {
  const auto is_queue = [](const std::unique_ptr<Instance>& codec) { return (codec->api.flags & CATENA_HOLDS) != 0; };
  const size_t first_shared = decoders.rend() - std::find_if(decoders.rbegin(), decoders.rend(), is_queue);
  std::unique_lock lock(after_queue, std::defer_lock);
  for (size_t stage = first_stage; stage < decoders.size(); ++stage) {
    if (stage >= first_shared && !lock) lock.lock();
    if (!run_codec(*decoders[stage], batch)) return;
  }
  if (lock) lock.unlock();
  runtime->sequencer->admit(std::move(batch), chain, host);
}

void Pipeline::encode(Batch& batch, const std::vector<LateJoiner>& late, std::string_view transport) const {
  const auto index_of = [&](std::string_view stage) -> size_t {
    const auto codec = std::ranges::find(encoders, stage, &Instance::stage_name);
    return codec == encoders.end() && stage != transport ? 0 : codec - encoders.begin();
  };
  for (size_t stage = 0; stage <= encoders.size(); ++stage) {
    for (const LateJoiner& each : late) {
      if (index_of(each.stage) == stage) batch.add(each.message);
    }
    if (stage < encoders.size()) run_codec(*encoders[stage], batch);
  }
}

bool Pipeline::may_route() const {
  const auto routes = [](const std::unique_ptr<Instance>& codec) {
    return codec->mentions("metadata.sag") || codec->mentions("member") || codec->written_options().find("rules");
  };
  return !host.default_type.empty() || !host.default_channel.empty() || has_own_plugins ||
         std::ranges::any_of(decoders, routes);
}

}  // namespace catena::chains
