// Copies one topic to another with nothing but the client library, until it is killed: the measure for a passthrough.
// Usage: bare-clients kafka|mqtt ADDRESS FROM TO
#include <librdkafka/rdkafka.h>
#include <mqtt/async_client.h>
#include <unistd.h>

#include <cstdio>

namespace {

rd_kafka_t* kafka_client(rd_kafka_type_t type, const std::map<const char*, const char*>& properties) {
  rd_kafka_conf_t* const configuration = rd_kafka_conf_new();
  for (const auto& [name, value] : properties) rd_kafka_conf_set(configuration, name, value, nullptr, 0);
  return rd_kafka_new(type, configuration, nullptr, 0);
}

[[noreturn]] void copy_kafka(const char* address, const char* from, const char* to) {
  rd_kafka_t* const consumer = kafka_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", address},
                                                                {"group.id", to},
                                                                {"auto.offset.reset", "earliest"},
                                                                {"check.crcs", "true"},
                                                                {"queued.min.messages", "10000000"},
                                                                {"queued.max.messages.kbytes", "1000000"}});
  rd_kafka_t* const producer = kafka_client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", address},
                                                                {"enable.idempotence", "true"},
                                                                {"socket.nagle.disable", "true"},
                                                                {"queue.buffering.max.messages", "10000000"}});
  rd_kafka_topic_t* const target = rd_kafka_topic_new(producer, to, nullptr);
  rd_kafka_topic_partition_list_t* const sources = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(sources, from, RD_KAFKA_PARTITION_UA);
  rd_kafka_poll_set_consumer(consumer);
  rd_kafka_subscribe(consumer, sources);
  for (;;) {
    rd_kafka_message_t* const record = rd_kafka_consumer_poll(consumer, 100);
    if (!record) continue;
    if (record->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      rd_kafka_produce(target, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, record->payload, record->len, record->key,
                       record->key_len, nullptr);
    }
    rd_kafka_message_destroy(record);
  }
}

[[noreturn]] void copy_mqtt(const std::string& address, const std::string& from, const std::string& to) {
  mqtt::create_options creation(MQTTVERSION_5);
  creation.set_max_buffered_messages(1'000'000);
  mqtt::async_client client("tcp://" + address, to, creation);
  client.start_consuming();
  mqtt::connect_options request;
  request.set_mqtt_version(MQTTVERSION_5);
  request.set_clean_start(false);
  request.set_properties({{mqtt::property::SESSION_EXPIRY_INTERVAL, 3600}});
  client.connect(request)->wait();
  client.subscribe(from, 1)->wait();
  std::fputs("connected to the broker\n", stderr);
  std::deque<mqtt::delivery_token_ptr> unconfirmed;
  for (;;) {
    const mqtt::const_message_ptr message = client.consume_message();
    if (!message) ::_exit(1);
    unconfirmed.push_back(client.publish(to, message->get_payload_ref(), 1, false));
    if (unconfirmed.size() < 20) continue;  // Mosquitto's Receive Maximum
    unconfirmed.front()->wait();
    unconfirmed.pop_front();
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) return 2;
  if (std::string_view(arguments[1]) == "kafka") copy_kafka(arguments[2], arguments[3], arguments[4]);
  copy_mqtt(arguments[2], arguments[3], arguments[4]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
