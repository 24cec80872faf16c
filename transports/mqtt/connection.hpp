// One connection to a broker, for all of a manager's chains. Its thread connects, reconnects and publishes.
//
// Each connection has a new Paho client, and all that was unacknowledged is published again in order, so it does not
// matter whether the broker kept the session. Paho holds a lock of its own in callbacks, so it is never called
// with ours held.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "core/support/retry.hpp"
#include "core/support/trouble.hpp"
#include "transports/mqtt/options.hpp"
#include "transports/mqtt/subscriber.hpp"

namespace catena::broker {

struct Publication {
  std::string_view topic, payload;
  int qos;
  bool is_retained;
  const Message* message;  // which its chain keeps alive
  Context chain;
  size_t* unsettled;  // its chain's count
  bool is_settled = false;
};

class Connection : mqtt::iaction_listener {
 public:
  Connection(const Options& options, Context manager)
      : subscriber(manager), options_(options), context_(manager), trouble_(manager) {}
  ~Connection() override { stop(); }

  void start();
  /// Leaves the session, and returns once no more will be received. What remains is sent under another id.
  void send_only();
  void stop();

  void publish(std::span<const Publication> publications);
  /// Waits a short while for the count to reach 0, and says whether it has.
  bool await_settled(const size_t& unsettled);

  Subscriber subscriber;

 private:
  void run();
  void converse();
  void await(mqtt::token& token);
  void adopt_limits(const mqtt::connect_response& welcome);
  void pump(mqtt::async_client& client);
  void forget_settled();
  void send(mqtt::async_client& client, Publication& publication);
  void settle(Publication& publication, std::string_view refusal = {});
  void hang_up(std::string cause);
  void back_off(std::string cause);
  void note_loss();
  void report(const mqtt::exception& error);

  void on_success(const mqtt::token& token) override;
  void on_failure(const mqtt::token& token) override;

  const Options& options_;
  Context context_;
  Trouble trouble_;
  StopSignal stop_;
  Backoff backoff_;
  size_t window_ = 1, largest_packet_ = 0;
  int best_qos_ = 1, keep_alive_seconds_ = options_.keep_alive_seconds;
  bool may_retain_ = true;

  std::mutex mutex_;
  std::condition_variable has_work_, has_settled_;
  std::deque<Publication> queue_;
  size_t sent_ = 0, in_flight_ = 0;
  int losses_over_first_ = 0;  // times that the broker hung up while the first in the queue was unacknowledged
  bool is_send_only_ = false, may_receive_ = false, is_backing_off_ = false;
  std::string loss_, tls_failure_;
  std::thread thread_;
};

}  // namespace catena::broker
