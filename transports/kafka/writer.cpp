#include "transports/kafka/writer.hpp"

#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::kafka {
namespace {

std::string_view bytes_of(Value value, Arena& arena) {
  if (value.is_null()) return {};
  const std::string_view text = to_text(value, arena);
  return text.empty() ? "" : text;
}

// Not `partition`, which says where a bridged record came from.
int32_t partition_in(Value kafka, Arena& arena) {
  const Value given = kafka["toPartition"];
  if (given.is_null()) return RD_KAFKA_PARTITION_UA;
  const int32_t number = parse_number<int32_t>(to_text(given, arena)).value_or(-1);
  if (number < 0) throw Error("{} is not the number of a partition", quote(to_text(given, arena)));
  return number;
}

bool is_topic_name(std::string_view name) {
  const auto is_legal = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= 249 && std::ranges::all_of(name, is_legal);
}

// librdkafka takes such records in bulk.
bool is_plain(const Outgoing& record) {
  return record.headers.empty() && record.timestamp == 0 && record.partition == RD_KAFKA_PARTITION_UA;
}

// Set when this thread's last record went straight to a partition.
thread_local int32_t partitions_seen = 0;

int32_t watch_partitioner(const rd_kafka_topic_t* topic, const void* key, size_t size, int32_t partitions, void*,
                          void*) {
  partitions_seen = partitions;
  return rd_kafka_msg_partitioner_murmur2_random(topic, key, size, partitions, nullptr, nullptr);
}

}  // namespace

bool blames_a_record(rd_kafka_resp_err_t error) {
  return is_among(
      error, {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE,
              RD_KAFKA_RESP_ERR_INVALID_RECORD, RD_KAFKA_RESP_ERR_INVALID_MSG, RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP});
}

bool blames_the_topic(rd_kafka_resp_err_t error) {
  return is_among(error, {RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
                          RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC, RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION,
                          RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED});
}

Outgoing record_for(const Message& message, const TopicChain& chain, Arena& arena) {
  Outgoing record{chain.topic_for(message, "kafka"), RD_KAFKA_PARTITION_UA, {}, {}};
  thread_local std::string checked = "-";
  if (record.topic != checked && !is_topic_name(record.topic))
    throw Error("{} cannot be the name of a topic", quote(record.topic));
  if (record.topic != checked) checked = record.topic;
  if (!message.payload.is_null()) record.value = bytes_of(message.payload.text(), arena);
  const Value kafka = message.metadata["kafka"];
  if (kafka.is_null()) return record;
  record.partition = partition_in(kafka, arena);
  record.key = bytes_of(kafka["key"], arena);
  if (const Value timestamp = kafka["timestamp"]; timestamp.is(Kind::integer))
    record.timestamp = std::max<int64_t>(timestamp.integer(), 0);
  if (const Value given = kafka["headers"]; given.is(Kind::map)) {
    const auto headers = arena.allocate<std::pair<std::string_view, std::string_view>>(given.fields().size());
    std::ranges::transform(given.fields(), headers.begin(), [&](const Field& field) {
      return std::pair(field.key.text(), bytes_of(field.value, arena));
    });
    record.headers = headers;
  }
  return record;
}

void Writer::connect(const Settings& settings) {
  Configuration configuration = settings.build();
  rd_kafka_conf_set_dr_msg_cb(configuration.get(), [](rd_kafka_t*, const rd_kafka_message_t* record, void* self) {
    static_cast<Writer*>(static_cast<Client*>(self))->on_report(record->_private, *record);
  });
  if (settings.get("partitioner") == "murmur2_random")
    rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(configuration.get()),
                                           watch_partitioner);
  topic_handle_.reset();
  open(RD_KAFKA_PRODUCER, std::move(configuration));
}

void Writer::disconnect() {
  topic_handle_.reset();
  close();
}

rd_kafka_topic_t* Writer::topic_named(std::string_view name) {
  if (topic_handle_ && name == topic_) return topic_handle_.get();
  topic_ = name;
  topic_handle_.reset(rd_kafka_topic_new(handle(), topic_.c_str(), nullptr));
  return topic_handle_.get();
}

size_t Writer::produce(std::vector<Outgoing>& records, const Refuse& refuse) {
  constexpr size_t most_at_once = 4096;  // which stay in the cache
  errors_.assign(records.size(), RD_KAFKA_RESP_ERR__QUEUE_FULL);
  for (size_t first = 0, end = 0; first < records.size(); first = end) {
    const Outgoing& leader = records[first];
    partitions_seen = 0;
    const bool is_alone = first == 0 && rd_kafka_outq_len(handle()) == 0;
    errors_[first] = produce_one(leader);
    if (errors_[first] == RD_KAFKA_RESP_ERR__QUEUE_FULL && is_alone)
      errors_[first] = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    if (errors_[first] == RD_KAFKA_RESP_ERR__QUEUE_FULL) break;
    const auto follows = [&](const Outgoing& record) {
      return is_plain(record) && record.topic == leader.topic && !record.key.data() == !leader.key.data();
    };
    for (end = first + 1; end < std::min(records.size(), first + most_at_once) && follows(records[end]);) ++end;
    if (end == first + 1 || !topic_handle_) {
      end = first + 1;
      continue;
    }
    const auto errors = std::span(errors_).subspan(first + 1, end - first - 1);
    produce_many(std::span(records).subspan(first + 1, errors.size()), leader.key.data() ? partitions_seen : 0, errors);
    if (std::ranges::count(errors, RD_KAFKA_RESP_ERR__QUEUE_FULL) > 0) break;
  }
  size_t left = 0, taken = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    if (errors_[i] == RD_KAFKA_RESP_ERR_NO_ERROR) {
      ++taken;
    } else if (errors_[i] == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      records[left++] = records[i];
    } else {
      refuse(records[i].tag, errors_[i]);
    }
  }
  records.resize(left);
  return taken;
}

// For a record whose partition it must choose, librdkafka takes four more locks and reads the clock.
void Writer::produce_many(std::span<const Outgoing> records, int32_t partitions,
                          std::span<rd_kafka_resp_err_t> errors) {
  by_partition_.resize(std::max(partitions, 1));
  for (size_t i = 0; i < records.size(); ++i) {
    const std::string_view key = records[i].key;
    by_partition_[partitions == 0
                      ? 0
                      : rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr, nullptr)]
        .push_back(i);
  }
  for (int32_t partition = 0; partition < std::ssize(by_partition_); ++partition) {
    std::vector<size_t>& places = by_partition_[partition];
    if (places.empty()) continue;
    messages_.assign(places.size(), {});
    for (size_t i = 0; i < places.size(); ++i) {
      const Outgoing& record = records[places[i]];
      rd_kafka_message_t& message = messages_[i];
      message.payload = const_cast<char*>(record.value.data()), message.len = record.value.size();
      message.key = const_cast<char*>(record.key.data()), message.key_len = record.key.size();
      message._private = const_cast<void*>(record.tag);
    }
    rd_kafka_produce_batch(topic_handle_.get(), partitions == 0 ? RD_KAFKA_PARTITION_UA : partition, 0,
                           messages_.data(), static_cast<int>(messages_.size()));
    for (size_t i = 0; i < places.size(); ++i) errors[places[i]] = messages_[i].err;
    places.clear();
  }
}

rd_kafka_resp_err_t Writer::produce_one(const Outgoing& record) {
  rd_kafka_topic_t* const topic = topic_named(record.topic);
  if (!topic) return rd_kafka_last_error();
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
      record.headers.empty() ? nullptr : rd_kafka_headers_new(record.headers.size()));
  for (const auto& [name, bytes] : record.headers)
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), bytes.data(), std::ssize(bytes));
  const rd_kafka_resp_err_t error =
      rd_kafka_producev(handle(), RD_KAFKA_V_RKT(topic), RD_KAFKA_V_PARTITION(record.partition),
                        RD_KAFKA_V_KEY(record.key.data(), record.key.size()),
                        RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
                        RD_KAFKA_V_TIMESTAMP(record.timestamp), RD_KAFKA_V_HEADERS(headers.get()),
                        RD_KAFKA_V_OPAQUE(const_cast<void*>(record.tag)), RD_KAFKA_V_END);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) static_cast<void>(headers.release());  // the record has taken them
  return error;
}

}  // namespace catena::kafka
