// Writes a chain's messages to their topics. For the chain's own outgoing thread.
#pragma once

#include <chrono>
#include <deque>

#include "core/support/topics.hpp"
#include "transports/kafka/client.hpp"

namespace catena::kafka {

class Producer : Client {
 public:
  Producer(const TopicChain& chain, Settings settings);
  ~Producer() {
    topic_handle_.reset();
    close();
  }

  void send(Batch& batch);
  /// Whether every message has arrived or become a dead letter. Throws an Error if they must all be sent again.
  bool flush();

 private:
  void connect();
  void produce_waiting();
  rd_kafka_resp_err_t produce(const Message& message);
  void on_report(const rd_kafka_message_t& record);
  void watch_progress(bool has_progressed);

  const TopicChain& chain_;
  Settings settings_;
  std::vector<Batch> held_;  // librdkafka reads the payloads in place
  std::deque<const Message*> waiting_;
  std::deque<const Message*> suspects_;  // refused in company, so each is tried alone
  size_t in_flight_ = 0;
  bool is_trying_alone_ = false;
  std::string failure_;
  std::string topic_;
  std::optional<std::chrono::steady_clock::time_point> stalled_since_;
  std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> topic_handle_{nullptr, rd_kafka_topic_destroy};
};

}  // namespace catena::kafka
