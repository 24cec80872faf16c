// The plug-in: a manager, and the transport of each of its chains.
#pragma once

#include <catena/manager.hpp>

#include "transports/kafka/consumer.hpp"
#include "transports/kafka/producer.hpp"

namespace catena::kafka {

class Transaction;

class Chain : public TopicChain {
 public:
  static constexpr auto spec() {
    return catena::spec("kafkaTransport", "One consumer and one producer, for all of a chain's topics.", match_option(),
                        subscribe_option(), topic_option(),
                        option("partitions", &Chain::written_partitions_,
                               "Read just these partitions of each topic, whatever the group assigns."))
        .payloads(payload::string);
  }

  void configure(Context given);
  void start();
  void host_ready();
  void stop_input();
  void shutdown();

  void commit(std::string_view position) { consumer->note_safe(position); }
  void deliver(Batch& batch);
  bool flush() { return transaction || producer_->flush(); }

  const Settings *consumer_settings = nullptr, *producer_settings = nullptr;
  /// That takes its output, if it is carried by a cluster.
  Transaction* transaction = nullptr;
  /// With which that cluster reads its own topics.
  std::optional<Settings> keeper;
  std::unique_ptr<Consumer> consumer;

 private:
  std::vector<std::string_view> written_partitions_;
  std::vector<int32_t> partitions_;
  std::unique_ptr<Producer> producer_;
};

class Manager {
 public:
  using Transport = Chain;

  static constexpr auto spec() {
    return catena::spec(
        "kafkaTransport", "Reads and writes Kafka topics, as the channels that have its prefix.",
        option("channelPrefix", &Manager::prefix_, "What comes before a topic in a channel's name."),
        option("consumerConfig", &Manager::for_consumer_, "Properties of the Java client or of librdkafka."),
        option("producerConfig", &Manager::for_producer_, "Likewise."),
        option("*", &Manager::for_both_, "Properties for both, such as bootstrap.servers."));
  }

  void configure(Context given);
  void start();

  Context context;
  Settings consumer = Settings::for_consumer(), producer = Settings::for_producer();
  std::vector<Chain*> chains;

 private:
  std::string_view prefix_ = "kafka:";
  Value for_consumer_, for_producer_, for_both_;
};

}  // namespace catena::kafka

extern "C" CATENA_EXPORT const catena_plugin* catena_plugin_KafkaTransport();
