#include "transports/kafka/topic_member.hpp"

namespace catena::kafka {

List list_of(const std::string& topic, const cluster::Bookmarks& bookmarks) {
  List list = new_list();
  for (const auto& [partition, offset, note] : bookmarks)
    add_offset(list, topic.c_str(), partition, offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : offset, note);
  return list;
}

cluster::Record record_in(const rd_kafka_message_t& message) {
  return {message.partition,
          {static_cast<const char*>(message.key), message.key_len},
          {static_cast<const char*>(message.payload), message.len},
          message.offset};
}

TopicMember::TopicMember(Context context, Settings settings, std::string topic, Listener listener,
                         std::function<bool()> gives_up)
    : GroupClient(context),
      topic(std::move(topic)),
      settings_(std::move(settings)),
      listener_(std::move(listener)),
      gives_up_(std::move(gives_up)) {
  join();
}

TopicMember::~TopicMember() {
  leave();
  disconnect();
}

void TopicMember::join() {
  connect(settings_.with({{"group.id", topic}}));
  subscribe(list_of(topic, {{RD_KAFKA_PARTITION_UA}}));
}

bool TopicMember::poll(int wait_ms) {
  if (is_broken()) on_revoke(), join();
  bool has_record = false;
  read(wait_ms, [&](const rd_kafka_message_t& record) {
    listener_.on_record(record_in(record));
    has_record = true;
    return false;
  });
  if (!has_record) look_for_recovery();
  return has_record;
}

void TopicMember::on_assign(rd_kafka_topic_partition_list_t* partitions) {
  fetch_offsets(partitions, gives_up_);
  cluster::Bookmarks bookmarks;
  for (const rd_kafka_topic_partition_t& item : items(partitions))
    bookmarks.push_back({item.partition, item.offset, std::string(note_of(item))});
  listener_.on_assign(bookmarks);
  for (size_t i = 0; i < bookmarks.size(); ++i)
    partitions->elems[i].offset = bookmarks[i].offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : bookmarks[i].offset;
}

}  // namespace catena::kafka
