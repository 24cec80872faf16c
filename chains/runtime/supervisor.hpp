// What any thread, or a signal handler, can ask of the thread that runs the service.
#pragma once

#include <atomic>

#include <catena/batch.hpp>

#include "core/support/file.hpp"
#include "core/support/log.hpp"

namespace catena::chains {

class Supervisor {
 public:
  enum Request : unsigned { look = 0, stop = 1, reload = 2, show_status = 4 };

  /// Safe in a signal handler.
  void request(Request what) {
    requests_ |= what;
    doorbell.ring();
  }
  /// Whether it was requested since the last time of asking.
  bool take(Request what) { return (requests_.fetch_and(~what) & what) != 0; }
  bool is_stopping() const { return (requests_ & stop) != 0; }

  void abort(std::string_view cause) {
    log::error("stopping: {}", cause);
    has_failed_ = true;
    request(stop);
  }
  bool has_failed() const { return has_failed_; }

  /// Runs the body of a thread. An exception ends the run.
  template <class Body>
  void guard(Body&& body) noexcept {
    try {
      body();
    } catch (...) {
      abort(current_error());
    }
  }

  Doorbell doorbell;
  /// The run is over files and keeps no state, so it fails where a server would wait for a fault to mend.
  bool is_impatient = false;

 private:
  std::atomic<unsigned> requests_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace catena::chains
