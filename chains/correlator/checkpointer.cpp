#include "chains/correlator/checkpointer.hpp"

namespace catena::chains {

Checkpointer::Checkpointer(Sequencer& sequencer, Seconds interval)
    : sequencer_(sequencer), interval_(interval), thread_([this] { run(); }) {}

Checkpointer::~Checkpointer() {
  stop_.raise();
  thread_.join();
}

void Checkpointer::run() {
  using Clock = std::chrono::steady_clock;
  Backoff backoff;
  log::Outage outage;
  for (Clock::duration last_took{}; !stop_.is_raised();) {
    // However large the state, routine checkpoints take a tenth of the time at most.
    const auto patience = std::max(std::chrono::duration_cast<Clock::duration>(interval_.load()), 10 * last_took);
    const auto need = sequencer_.await_need(outage.ongoing() ? Clock::duration() : patience);
    if (!need) return;
    if (need == Sequencer::Need::none && !outage.ongoing()) continue;
    try {
      const auto started = Clock::now();
      sequencer_.checkpoint();
      last_took = Clock::now() - started;
      backoff.reset();
      outage.end("the state is being saved again");
    } catch (const std::exception& error) {
      outage.begin(fmt::format("a checkpoint failed, and will be tried again: {}", error.what()));
      stop_.wait_for(backoff.next());
    }
  }
}

}  // namespace catena::chains
