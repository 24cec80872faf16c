// Takes checkpoints in the background: at an interval, when the journal has grown, and until a failing disk mends.
#pragma once

#include "chains/correlator/sequencer.hpp"
#include "core/support/retry.hpp"

namespace catena::chains {

class Checkpointer {
 public:
  using Seconds = std::chrono::duration<double>;

  Checkpointer(Sequencer& sequencer, Seconds interval);
  Checkpointer(const Checkpointer&) = delete;
  /// The sequencer must be closed first.
  ~Checkpointer();

  void set_interval(Seconds interval) { interval_ = interval; }

 private:
  void run();

  Sequencer& sequencer_;
  std::atomic<Seconds> interval_;
  StopSignal stop_;
  std::thread thread_;
};

}  // namespace catena::chains
