#include <catena/manager.hpp>

#include "core/support/topics.hpp"
#include "transports/mqtt/connection.hpp"
#include "transports/mqtt/topic_filter.hpp"

using namespace catena;

namespace {

class MqttChain : public TopicChain {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "mqttTransport", "A chain's share of its manager's connection.", match_option(), subscribe_option(),
               topic_option(), option("qos", &MqttChain::qos, "1 is at least once, and 0 at most once.").range(0, 1),
               option("retain", &MqttChain::retains_, "Publish retained messages. metadata.mqtt.retain overrides it."))
        .payloads(payload::string);
  }

  void configure(Context given) { context = given; }
  void reshape(catena_shape& shape) const {
    TopicChain::reshape(shape);
    // A broker is slow enough that little should be left unconfirmed.
    shape.traits |= CATENA_SPOOLS | CATENA_FLUSHES_EACH_BATCH;
  }

  void deliver(Batch& batch) {
    batch.transform([&](const Message& message) {
      broker::check_topic(topic_for(message, "mqtt"));
      return message.payload.is_null() || message.payload.is_string()
                 ? ok()
                 : reject("its payload is {}, not bytes", describe(message.payload.kind()));
    });
    publications_.clear();
    for (const Message& message : batch) {
      const Value retain = message.metadata["mqtt"]["retain"];
      publications_.push_back({topic_for(message, "mqtt"), message.payload.is_null() ? "" : message.payload.text(), qos,
                               retain.is_null() ? retains_ : retain == Value(true) || retain == Value("true"), &message,
                               context, &unsettled_});
    }
    held_.push_back(batch);
    connection->publish(publications_);
  }

  bool flush() { return connection->await_settled(unsettled_) && (held_.clear(), true); }

  int qos = 1;
  broker::Connection* connection = nullptr;

 private:
  bool retains_ = false;
  std::vector<Batch> held_;
  std::vector<broker::Publication> publications_;
  size_t unsettled_ = 0;  // under the connection's lock
};

}  // namespace

class MQTTTransport : public broker::Options {
 public:
  using Transport = MqttChain;

  void configure(Context context) {
    context_ = context;
    check();
    connection_ = std::make_unique<broker::Connection>(*this, context);
    for (MqttChain* chain : serve_channels<MqttChain>(context, prefix)) {
      chain->connection = connection_.get();
      connection_->subscriber.add(chain->context, chain->qos);
      is_used_ = true;
    }
  }

  void host_ready() {
    if (client_id.empty())
      client_id = fmt::format("catena{:016x}", context_.identity());  // every broker takes 23 letters and digits
    if (is_used_) connection_->start();
  }
  void stop_input() {
    // With no state, what arrives from now on could not be kept, so the broker must keep it.
    if (!context_.durable() && !context_.reloading()) connection_->send_only();
  }
  void shutdown() { connection_->stop(); }

 private:
  Context context_;
  std::unique_ptr<broker::Connection> connection_;
  bool is_used_ = false;
};

CATENA_MANAGER(MQTTTransport)
