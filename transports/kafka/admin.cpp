#include "transports/kafka/admin.hpp"

#include "core/support/text.hpp"
#include "transports/kafka/topic_member.hpp"

namespace catena::kafka {
namespace {

constexpr rd_kafka_resp_err_t no_error = RD_KAFKA_RESP_ERR_NO_ERROR;

class Scanner : Client {
 public:
  Scanner(Context context, const Settings& settings, const List& from) : Client(context) {
    open(RD_KAFKA_CONSUMER, settings.with({{"enable.partition.eof", "true"}, {"fetch.wait.max.ms", "20"}}).build());
    rd_kafka_poll_set_consumer(handle());
    rd_kafka_assign(handle(), from.get());
  }
  ~Scanner() { close(); }

  Polled poll() {
    Polled message(rd_kafka_consumer_poll(handle(), 100));
    if (!message || message->err == no_error || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return message;
    report(message->err, rd_kafka_message_errstr(message.get()));
    return nullptr;
  }
  void drop(const char* topic, int32_t partition) {
    const List list = new_list();
    rd_kafka_topic_partition_list_add(list.get(), topic, partition);
    rd_kafka_pause_partitions(handle(), list.get());
  }
};

}  // namespace

Admin::Admin(Context context, const Settings& settings, std::function<bool()> gives_up)
    : Client(context), settings_(settings), gives_up_(std::move(gives_up)) {}

void Admin::keep_asking(const std::function<bool()>& is_answered) {
  const std::lock_guard lock(polling_);
  if (!handle())
    open(RD_KAFKA_CONSUMER, settings_.with({{"group.id", ""}, {"isolation.level", "read_uncommitted"}}).build());
  for (; !is_answered(); rd_kafka_poll(handle(), 50)) {
    if (gives_up_()) throw cluster::Abandoned("Kafka did not answer in time");
  }
  trouble_.mend("connected to Kafka again");
}

Event Admin::ask(const Request& request) {
  Event result;
  keep_asking([&] {
    const Owned<Options, rd_kafka_AdminOptions_destroy> options(
        rd_kafka_AdminOptions_new(handle(), RD_KAFKA_ADMIN_OP_ANY));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), request_ms, nullptr, 0);
    const Queue queue(rd_kafka_queue_new(handle()));
    request(options.get(), queue.get());
    result.reset(rd_kafka_queue_poll(queue.get(), -1));
    return rd_kafka_event_error(result.get()) == no_error;
  });
  return result;
}

Metadata Admin::describe(const std::string& topic) {
  Metadata metadata;
  keep_asking([&] {
    const TopicHandle named(rd_kafka_topic_new(handle(), topic.c_str(), nullptr));
    const rd_kafka_metadata_t* raw = nullptr;
    if (rd_kafka_metadata(handle(), 0, named.get(), &raw, 1000) != no_error) return false;
    metadata.reset(raw);
    const rd_kafka_resp_err_t error = raw->topics[0].err;
    if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) throw Error("Kafka refuses access to '{}'", topic);
    return raw->broker_cnt > 0 && (error == no_error || error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  });
  return metadata;
}

int32_t Admin::count_partitions(const std::string& topic) { return describe(topic)->topics[0].partition_cnt; }

void Admin::create_or_check(const cluster::Topic& topic) {
  Metadata found = describe(topic.name);
  for (; found->topics[0].partition_cnt == 0; found = describe(topic.name))
    create(topic, std::min(found->broker_cnt, 3));
  if (const int partitions = found->topics[0].partition_cnt; partitions != topic.partitions) {
    throw Error("the topic '{}' has {}, and this cluster needs {}", topic.name, plural(partitions, "partition"),
                topic.partitions);
  }
  check_settings(topic);
}

void Admin::create(const cluster::Topic& topic, int replicas) {
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions, replicas, nullptr, 0));
  for (const auto* settings : {&topic.needed, &topic.preferred}) {
    for (const auto& [name, value] : *settings) rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  }
  if (replicas == 3) rd_kafka_NewTopic_set_config(wanted.get(), "min.insync.replicas", "2");
  const Event result = ask([&](Options* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* raw = wanted.get();
    rd_kafka_CreateTopics(handle(), &raw, 1, options, queue);
  });
  size_t count = 0;
  const rd_kafka_topic_result_t* outcome = rd_kafka_CreateTopics_result_topics(result.get(), &count)[0];
  const rd_kafka_resp_err_t error = rd_kafka_topic_result_error(outcome);
  if (error == no_error) return context_.log(CATENA_INFO, "created the topic '{}'", topic.name);
  if (error != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS && error != RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT)
    throw Error("cannot create the topic '{}': {}", topic.name, rd_kafka_topic_result_error_string(outcome));
}

void Admin::check_settings(const cluster::Topic& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.name.c_str()));
  const Event result = ask([&](Options* options, rd_kafka_queue_t* queue) {
    rd_kafka_ConfigResource_t* raw = resource.get();
    rd_kafka_DescribeConfigs(handle(), &raw, 1, options, queue);
  });
  size_t count = 0;
  const rd_kafka_ConfigResource_t* found = rd_kafka_DescribeConfigs_result_resources(result.get(), &count)[0];
  const rd_kafka_resp_err_t error = rd_kafka_ConfigResource_error(found);
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return create_or_check(topic);  // that broker has yet to hear
  if (error != no_error) throw Error("cannot check the topic '{}': {}", topic.name, rd_kafka_err2str(error));
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(found, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const auto needed = topic.needed.find(rd_kafka_ConfigEntry_name(entry));
    const char* const value = rd_kafka_ConfigEntry_value(entry);
    if (needed == topic.needed.end() || !value || needed->second == value) continue;
    throw Error("the topic '{}' has {}={}, and could lose what the cluster keeps there; set it to {}", topic.name,
                needed->first, value, needed->second);
  }
}

std::map<int32_t, int64_t> Admin::ends_of(const std::string& topic, const cluster::Bookmarks& partitions) {
  std::map<int32_t, int64_t> ends;
  keep_asking([&] {
    const List list = list_of(topic, partitions);
    for (rd_kafka_topic_partition_t& item : items(list.get())) item.offset = RD_KAFKA_OFFSET_END;
    if (rd_kafka_offsets_for_times(handle(), list.get(), request_ms) != no_error) return false;
    for (const rd_kafka_topic_partition_t& item : items(list.get())) {
      if (item.err == no_error && item.offset >= 0) ends[item.partition] = item.offset;
    }
    return ends.size() == partitions.size();
  });
  return ends;
}

// An open transaction hides what was committed after it began, so a partition has not ended until it reaches the end
// that counts those too.
void Admin::read(const std::string& topic, const cluster::Bookmarks& from, const cluster::RecordReader& reader) {
  if (from.empty()) return;
  std::map<int32_t, int64_t> ends = ends_of(topic, from);
  std::erase_if(ends, [](const auto& each) { return each.second == 0; });
  if (ends.empty()) return;
  for (Scanner scanner(context_, settings_.with({{"group.id", topic}}), list_of(topic, from)); !ends.empty();) {
    if (gives_up_()) throw cluster::Abandoned("Kafka did not answer in time");
    const Polled message = scanner.poll();
    const auto end = message ? ends.find(message->partition) : ends.end();
    if (end == ends.end()) continue;
    if (message->err == no_error) reader(record_in(*message));
    if (message->err != no_error && message->offset >= end->second) ends.erase(end);
  }
}

std::vector<Admin::Glimpse> Admin::peek(const List& from) {
  std::vector<Glimpse> found(from->cnt);
  Scanner scanner(context_, settings_.with({{"auto.offset.reset", "earliest"}}), from);
  for (size_t left = found.size(); left > 0;) {
    if (gives_up_()) throw cluster::Abandoned("Kafka did not answer in time");
    const Polled message = scanner.poll();
    if (!message) continue;
    const char* const topic = rd_kafka_topic_name(message->rkt);
    Glimpse& glimpse =
        found.at(rd_kafka_topic_partition_list_find(from.get(), topic, message->partition) - from->elems);
    if (glimpse.offset >= 0) continue;
    glimpse = {message->offset,
               message->err == no_error ? rd_kafka_message_timestamp(message.get(), nullptr) : INT64_MAX};
    scanner.drop(topic, message->partition);
    --left;
  }
  return found;
}

void Admin::trim(const std::string& topic, const cluster::Bookmarks& before) {
  keep_asking([&] {
    rd_kafka_DeleteRecords_t* request = rd_kafka_DeleteRecords_new(list_of(topic, before).get());
    rd_kafka_DeleteRecords(handle(), &request, 1, nullptr, Queue(rd_kafka_queue_new(handle())).get());
    rd_kafka_DeleteRecords_destroy(request);
    return rd_kafka_poll(handle(), 0), true;
  });
}

std::vector<cluster::Standing> Admin::standings(const std::string& topic) {
  cluster::Bookmarks partitions(count_partitions(topic));
  std::vector<cluster::Standing> standings(partitions.size());
  for (int32_t i = 0; i < std::ssize(partitions); ++i) partitions[i].partition = i;
  for (const auto& [partition, end] : ends_of(topic, partitions)) standings[partition].lag = end;

  const Event offsets = ask([&](Options* options, rd_kafka_queue_t* queue) {
    rd_kafka_ListConsumerGroupOffsets_t* request =
        rd_kafka_ListConsumerGroupOffsets_new(topic.c_str(), list_of(topic, partitions).get());
    rd_kafka_ListConsumerGroupOffsets(handle(), &request, 1, options, queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
  });
  size_t count = 0;
  if (const auto* list =
          rd_kafka_group_result_partitions(rd_kafka_ListConsumerGroupOffsets_result_groups(offsets.get(), &count)[0])) {
    for (const rd_kafka_topic_partition_t& item : items(list)) {
      int64_t& lag = standings.at(item.partition).lag;
      if (item.offset > 0) lag = std::max<int64_t>(lag - item.offset - 1, 0);
    }
  }

  const Event groups = ask([&](Options* options, rd_kafka_queue_t* queue) {
    const char* name = topic.c_str();
    rd_kafka_DescribeConsumerGroups(handle(), &name, 1, options, queue);
  });
  const auto* group = rd_kafka_DescribeConsumerGroups_result_groups(groups.get(), &count)[0];
  for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); ++i) {
    const rd_kafka_MemberDescription_t* member = rd_kafka_ConsumerGroupDescription_member(group, i);
    for (const auto& item : items(rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member))))
      standings.at(item.partition).owner = rd_kafka_MemberDescription_client_id(member);
  }
  return standings;
}

}  // namespace catena::kafka
