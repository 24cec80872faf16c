// The thread that feeds a chain from its spool, as another transport would from a file.
#pragma once

#include <catena/batch.hpp>

#include "chains/runtime/supervisor.hpp"
#include "core/state/spool.hpp"

namespace catena::chains {

class SpoolReader {
 public:
  using Submit = std::function<void(Batch, Value position)>;

  /// With `empties`, it reads all that is there before it stops.
  SpoolReader(state::Spool& spool, size_t batch_limit, bool empties, Submit submit, Supervisor& supervisor);
  SpoolReader(const SpoolReader&) = delete;
  ~SpoolReader();

 private:
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace catena::chains
