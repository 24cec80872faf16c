// librdkafka's objects, each with one owner.
#pragma once

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <memory>
#include <span>

namespace catena::kafka {

template <class T, void (*Destroy)(T*)>
struct Destroyer {
  void operator()(T* object) const { Destroy(object); }
};
template <class T, void (*Destroy)(T*)>
using Owned = std::unique_ptr<T, Destroyer<T, Destroy>>;

using Configuration = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Failure = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using List = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Membership = Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using Polled = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using TopicHandle = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

inline bool is_among(rd_kafka_resp_err_t error, std::initializer_list<rd_kafka_resp_err_t> errors) {
  return std::ranges::count(errors, error) > 0;
}

inline List new_list() { return List(rd_kafka_topic_partition_list_new(0)); }

inline std::span<rd_kafka_topic_partition_t> items(const rd_kafka_topic_partition_list_t* list) {
  return {list->elems, static_cast<size_t>(list->cnt)};
}

/// The text that goes with a committed offset.
inline std::string_view note_of(const rd_kafka_topic_partition_t& item) {
  return {static_cast<const char*>(item.metadata), item.metadata_size};
}

inline void add_offset(const List& list, const char* topic, int32_t partition, int64_t offset,
                       std::string_view note = {}) {
  rd_kafka_topic_partition_t& item = *rd_kafka_topic_partition_list_add(list.get(), topic, partition);
  item.offset = offset;
  if (note.empty()) return;
  item.metadata_size = note.size();
  note.copy(static_cast<char*>(item.metadata = rd_kafka_mem_malloc(nullptr, note.size())), note.size());
}

}  // namespace catena::kafka
