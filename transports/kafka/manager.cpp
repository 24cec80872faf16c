#include "transports/kafka/manager.hpp"

#include "core/support/text.hpp"
#include "transports/kafka/transaction.hpp"

namespace catena::kafka {

void Chain::configure(Context given) {
  context = given;
  for (const Value& subscription : context.subscriptions()) {
    const std::string_view topic = subscription["name"].text();
    if (topic.empty() || (topic.starts_with('^') && !RE2(topic, RE2::Quiet).ok()))
      throw Error("{} is neither a topic nor a pattern", quote(topic));
  }
  for (const std::string_view written : written_partitions_) {
    partitions_.push_back(parse_number<int32_t>(written).value_or(-1));
    if (partitions_.back() < 0) throw OptionError(written, "{} is not the number of a partition", quote(written));
    if (!context.cluster().empty())
      throw OptionError(written, "every node of a cluster would read this partition; let the group assign them");
  }
}

void Chain::start() {
  if (context.sends() && !transaction) producer_ = std::make_unique<Producer>(*this, *producer_settings);
  if (context.wants(CATENA_WANTS_INPUT) && !context.subscriptions().empty())
    consumer = std::make_unique<Consumer>(context, *consumer_settings, partitions_, keeper);
}

void Chain::host_ready() {
  if (consumer) consumer->start();
}

void Chain::stop_input() {
  if (consumer) consumer->stop_reading();
}

void Chain::shutdown() {
  if (consumer) consumer->finish();
  producer_.reset();
}

void Chain::deliver(Batch& batch) { transaction ? transaction->hold(batch, *this) : producer_->send(batch); }

void Manager::configure(Context given) {
  context = given;
  for (const auto& [settings, own, name] :
       {std::tuple(&consumer, for_consumer_, "consumerConfig"), {&producer, for_producer_, "producerConfig"}}) {
    settings->add(for_both_, "managerConfig", context);
    settings->add(own, name, context);
  }
  if (!context.cluster().empty())
    consumer.set_default("heartbeat.interval.ms", "500");  // how soon it learns of a rebalance
  chains = serve_channels<Chain>(context, prefix_);
  for (Chain* chain : chains) {
    chain->consumer_settings = &consumer;
    chain->producer_settings = &producer;
    const bool lacks_servers = (chain->context.sends() && producer.get("bootstrap.servers").empty()) ||
                               (!chain->context.subscriptions().empty() && consumer.get("bootstrap.servers").empty());
    if (lacks_servers) throw Error("it needs 'bootstrap.servers'");
  }
}

// Two deployments that shared a group by accident would each miss what the other read.
void Manager::start() {
  const std::string_view cluster = context.cluster();
  consumer.set_default("group.id", cluster.empty() ? fmt::format("catena-{:016x}", context.identity())
                                                   : fmt::format("catena.{}.input", cluster));
}

}  // namespace catena::kafka

using KafkaTransport = catena::kafka::Manager;
CATENA_MANAGER(KafkaTransport)
