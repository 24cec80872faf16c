#include "transports/kafka/offset_copies.hpp"

#include "transports/kafka/admin.hpp"

namespace catena::kafka {
namespace {

std::string key_of(std::string_view group, std::string_view topic, int32_t partition) {
  return fmt::format("{}/{}/{}", group, topic, partition);
}

// A topic that is deleted loses its offsets too, and another may have been made under its name. The last record that
// was read tells them apart; or if that has been compacted away, a first record that is no newer.
bool is_same_topic(const PartitionPosition& copy, Admin::Glimpse first, Admin::Glimpse last) {
  return last.offset == copy.next_offset - 1 ? last.timestamp == copy.timestamp
                                             : last.offset >= copy.next_offset && first.timestamp <= copy.timestamp;
}

}  // namespace

void copy_offsets(const Positions& positions, std::string_view cluster, cluster::Transaction& transaction) {
  for (const auto& [topic, partitions] : positions.topics) {
    for (const auto& [partition, reached] : partitions) {
      Buffer value;
      Encoder{value}(reached.next_offset, reached.timestamp);
      transaction.write(cluster::offsets_topic(cluster), {0, key_of(positions.group, topic, partition), value.view()});
    }
  }
}

void recall_offsets(rd_kafka_topic_partition_list_t* partitions, Context context, const Settings& reader,
                    const Settings& keeper, const std::function<bool()>& gives_up) {
  const std::string group = reader.get("group.id");
  std::map<std::string, rd_kafka_topic_partition_t*, std::less<>> missing;
  for (rd_kafka_topic_partition_t& item : items(partitions)) {
    if (item.offset < 0) missing[key_of(group, item.topic, item.partition)] = &item;
  }
  if (missing.empty()) return;

  std::map<rd_kafka_topic_partition_t*, PartitionPosition> copies;
  Admin(context, keeper, gives_up).read(cluster::offsets_topic(context.cluster()), {{0}}, [&](const auto& record) {
    if (const auto found = missing.find(record.key); found != missing.end())
      Decoder(record.value)(copies[found->second].next_offset, copies[found->second].timestamp);
  });
  if (copies.empty()) return;

  const List starts = new_list(), ends = new_list();
  for (const auto& [item, copy] : copies) {
    add_offset(starts, item->topic, item->partition, RD_KAFKA_OFFSET_BEGINNING);
    add_offset(ends, item->topic, item->partition, copy.next_offset - 1);
  }
  Admin input(context, reader, gives_up);
  const std::vector<Admin::Glimpse> firsts = input.peek(starts), lasts = input.peek(ends);
  for (size_t i = 0; const auto& [item, copy] : copies) {
    const bool resumes = is_same_topic(copy, firsts[i], lasts[i]);
    item->offset = resumes ? copy.next_offset : RD_KAFKA_OFFSET_BEGINNING;
    context.log(CATENA_INFO, "Kafka has no offset for {} [{}], which {}", item->topic, item->partition,
                resumes ? "resumes from the cluster's copy" : "now holds only new records");
    ++i;
  }
}

}  // namespace catena::kafka
