// Gives a cluster its clients, with the settings of its manager.
#include <unistd.h>

#include "core/support/host_name.hpp"
#include "core/support/random.hpp"
#include "core/support/text.hpp"
#include "transports/kafka/admin.hpp"
#include "transports/kafka/manager.hpp"
#include "transports/kafka/topic_member.hpp"
#include "transports/kafka/transaction.hpp"

namespace catena::kafka {
namespace {

// A @source has settings for a consumer alone, and a @sink for a producer.
bool is_for_writing(const Manager& manager) {
  return !manager.chains.empty() &&
         std::ranges::all_of(manager.chains, [](const Chain* chain) { return chain->context.subscriptions().empty(); });
}

bool is_for_reading(const Manager& manager) {
  return !manager.chains.empty() &&
         std::ranges::none_of(manager.chains, [](const Chain* chain) { return chain->context.sends(); });
}

std::set<std::string> servers_of(const Manager& manager) {
  const std::string list = (is_for_writing(manager) ? manager.producer : manager.consumer).get("bootstrap.servers");
  std::set<std::string> servers;
  for (const std::string_view server : split(list, ',')) servers.emplace(trim(server));
  return servers;
}

Settings for_readers(const Manager& manager) {
  return manager.consumer.with({{"client.id", fmt::format("{}-{}", host_name(), ::getpid())},
                                {"group.instance.id", ""},
                                {"isolation.level", "read_committed"},
                                {"auto.offset.reset", "earliest"},
                                {"allow.auto.create.topics", "false"}});
}

Settings for_writer(const Manager& manager, const std::string& cluster) {
  Settings settings =
      manager.producer.with({{"transactional.id", fmt::format("catena.{}.{:016x}", cluster, random_number())},
                             {"enable.idempotence", "true"},
                             {"acks", "all"},
                             {"retries", ""},
                             {"max.in.flight.requests.per.connection", ""},
                             {"message.timeout.ms", ""}});
  settings.set_default("transaction.timeout.ms", "10000");  // how long a dead node's transaction holds readers up
  settings.set_default("linger.ms", "50");                  // a commit does not wait for it
  return settings;
}

// The default group does not depend on a manager's name, so that an edit cannot lose its offsets.
void check_groups(std::span<const Manager* const> managers) {
  std::map<std::pair<std::set<std::string>, std::string_view>, const Manager*> readers;
  for (const Manager* manager : managers) {
    if (!manager->consumer.get("group.id").empty()) continue;
    for (const Chain* chain : manager->chains) {
      for (const Value& subscription : chain->context.subscriptions()) {
        const std::string_view topic = subscription["name"].text();
        const Manager* const first = readers.try_emplace({servers_of(*manager), topic}, manager).first->second;
        if (first == manager) continue;
        throw Error("'{}' and '{}' both read '{}', so in a cluster the newer of them needs a group.id",
                    first->context.owner(), manager->context.owner(), topic);
      }
    }
  }
}

class Link final : public cluster::Link {
 public:
  Link(const cluster::LinkRequest& request, const Manager& reading, const Manager& writing)
      : context_(reading.context),
        gives_up_(request.gives_up),
        reader_settings_(for_readers(reading)),
        admin_(context_, reader_settings_, gives_up_),
        intake_(context_, for_writer(writing, request.cluster), gives_up_),
        work_(context_, for_writer(writing, request.cluster), gives_up_) {}

  void carry(const Manager& manager) {
    for (Chain* chain : manager.chains) {
      chain->transaction = &work_;
      chain->keeper = reader_settings_;
      carried_.insert(chain->context.raw());
    }
  }

  bool carries(const catena_context* transport) const override { return carried_.contains(transport); }
  cluster::Transaction& intake() override { return intake_; }
  cluster::Transaction& work() override { return work_; }

  int32_t count_partitions(const std::string& topic) override { return admin_.count_partitions(topic); }
  void create_or_check(const cluster::Topic& topic) override { admin_.create_or_check(topic); }
  void read(const std::string& topic, const cluster::Bookmarks& from, const cluster::RecordReader& reader) override {
    admin_.read(topic, from, reader);
  }
  void trim(const std::string& topic, const cluster::Bookmarks& before) override { admin_.trim(topic, before); }
  std::unique_ptr<cluster::Member> join(const std::string& topic, cluster::Member::Listener listener) override {
    return std::make_unique<TopicMember>(context_, reader_settings_, topic, std::move(listener), gives_up_);
  }
  std::vector<cluster::Standing> standings(const std::string& topic) override { return admin_.standings(topic); }

 private:
  const Context context_;
  const std::function<bool()> gives_up_;
  const Settings reader_settings_;
  Admin admin_;
  Transaction intake_, work_;
  std::set<const catena_context*> carried_;
};

}  // namespace

extern "C" CATENA_EXPORT cluster::MakeLink catena_cluster_link;

cluster::Link* catena_cluster_link(const cluster::LinkRequest& request) {
  std::vector<const Manager*> managers;
  for (const auto& [plugin, self] : request.managers) {
    if (plugin == catena_plugin_KafkaTransport())
      managers.push_back(&static_cast<detail::Instance<Manager>*>(self)->plugin);
  }
  if (managers.empty()) return nullptr;
  check_groups(managers);
  std::erase_if(managers, [own = servers_of(*managers[0])](const Manager* each) { return servers_of(*each) != own; });
  const auto first_that_is_not = [&](auto unfit) -> const Manager& {
    const auto found = std::ranges::find_if(managers, [&](const Manager* each) { return !unfit(*each); });
    return found == managers.end() ? *managers[0] : **found;
  };
  const Manager &reading = first_that_is_not(is_for_writing), &writing = first_that_is_not(is_for_reading);
  if (reading.consumer.get("bootstrap.servers").empty() || writing.producer.get("bootstrap.servers").empty())
    throw Error("a cluster both reads and writes, so '{}' needs 'bootstrap.servers' for both", reading.context.owner());
  auto link = std::make_unique<Link>(request, reading, writing);
  for (const Manager* manager : managers) link->carry(*manager);
  return link.release();
}

}  // namespace catena::kafka
