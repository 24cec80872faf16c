// Kafka forgets the offsets of a group that has been empty for a week, while a cluster's state still holds what came
// before them. So each transaction also writes its input's offsets to a compacted topic.
#pragma once

#include "core/support/cluster_link.hpp"
#include "transports/kafka/positions.hpp"
#include "transports/kafka/settings.hpp"

namespace catena::kafka {

void copy_offsets(const Positions& positions, std::string_view cluster, cluster::Transaction& transaction);

/// Gives each partition that has no offset the one that was copied, if any was. `reader` are the settings of the
/// group's member, and `keeper` those with which the cluster reads its own topics.
void recall_offsets(rd_kafka_topic_partition_list_t* partitions, Context context, const Settings& reader,
                    const Settings& keeper, const std::function<bool()>& gives_up);

}  // namespace catena::kafka
