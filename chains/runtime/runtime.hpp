// What all the chains of a process share. Only the supervisor is there before the service starts.
#pragma once

#include "chains/correlator/sequencer.hpp"
#include "chains/runtime/crash_guard.hpp"

namespace catena::chains {

struct Runtime {
  Supervisor supervisor;
  bool takes_input = true;  // false while only dead letters are retried
  std::optional<state::Folder> folder;
  CrashGuard crash_guard;
  std::optional<DeadLetters> dead_letters;
  std::optional<Sequencer> sequencer;
};

}  // namespace catena::chains
