#include "chains/runtime/pipeline.hpp"

#include "chains/runtime/runtime.hpp"
#include "chains/runtime/stage.hpp"

namespace catena::chains {

void Pipeline::decode(Batch batch, size_t first_stage) const {
  for (size_t stage = first_stage; stage < decoders.size(); ++stage) {
    if (!run_codec(*decoders[stage], batch)) return;
  }
  runtime->sequencer->admit(std::move(batch), chain, host);
}

void Pipeline::encode(Batch& batch) const {
  for (const std::unique_ptr<Instance>& codec : encoders) run_codec(*codec, batch);
}

}  // namespace catena::chains
