#include "chains/cluster/node.hpp"

#include <unistd.h>

#include <future>

#include "chains/cluster/definition.hpp"
#include "chains/cluster/intake.hpp"
#include "chains/cluster/owner.hpp"
#include "chains/cluster/postman.hpp"
#include "chains/plugins/library.hpp"

namespace catena::cluster {
namespace {

using chains::Unit;

void check_stores(const query::Plan& plan, Report& report) {
  for (const query::Query& query : plan.queries) {
    if (!query.change || !plan.stores[query.change->table].external) continue;
    report.error(query.at, "a cluster cannot write to a database exactly once",
                 "publish these events to a topic, and write them from a process that is not in the cluster");
  }
}

void check_chain(const chains::Chain& chain, Report& report) {
  if (chain.transport->api.settled && chain.transport->shape().output != 0) {
    report.error(chain.at, "in a cluster the app cannot answer a request, since the answer may arise on another node",
                 "use automaticResponses, or a source of the type http");
  }
}

}  // namespace

std::unique_ptr<Link> make_link(const std::string& cluster, const chains::Deployment& deployment,
                                std::function<bool()> gives_up) {
  Report report;
  LinkRequest request{cluster, {}, std::move(gives_up)};
  for (const chains::Apps::Entry& entry : deployment.apps.entries) check_stores(entry.app.plan(), report);
  for (const Unit& unit : deployment.units) {
    if (unit.manager) request.managers.emplace_back(&unit.manager->api, unit.manager->self);
    for (const Unit::Member& member : unit.members) check_chain(*member.chain, report);
  }
  void* const symbol = chains::find_symbol(chains::standard_library("transports/kafka", "connectivity-kafka"),
                                           "catena_cluster_link", {});
  std::unique_ptr<Link> link;
  try {
    link.reset(reinterpret_cast<MakeLink*>(symbol)(request));
    if (!link) report.error({}, "a cluster needs Kafka", "add a manager with 'transport: kafkaTransport'");
  } catch (const Error& error) {
    report.error({}, error.what());
  }
  report.throw_errors();
  return link;
}

struct Node::Parts {
  std::atomic<bool> has_started = false, has_given_up = false;
  std::function<bool()> gives_up;
  std::unique_ptr<Link> link;
  std::optional<Setup> setup;
  std::optional<Intake> intake;
  std::optional<Owner> owner;
  std::optional<Postman> postman;
};

Node::Node(chains::Runtime& runtime, chains::Deployment& deployment, const std::vector<std::string>& resets,
           uint64_t identity)
    : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.gives_up = [&] { return parts.has_started ? parts.has_given_up.load() : runtime.supervisor.is_stopping(); };
  parts.link = make_link(runtime.cluster, deployment, parts.gives_up);
  // Or its first bad message would stop its input, and with that its group's next rebalance.
  if (!runtime.folder && ::access(".", W_OK) != 0)
    throw Error("dead letters cannot be kept in the working directory; name a folder with --state");
  Setup& setup = parts.setup.emplace(Setup{runtime, *parts.link,
                                           Topics(runtime.cluster, deployment.configuration->settings.cluster_shards),
                                           std::exchange(deployment.apps, {})});
  setup.identity = identity;
  setup.sources = sources_of(setup.apps);
  for (const Unit& unit : deployment.units) {
    for (const auto& [chain, pipeline] : unit.members) {
      setup.profiles.push_back(chain->profile(*pipeline));
      setup.chains[chain->id].carried = parts.link->carries(chain->transport.get()) ? chain->transport->self : nullptr;
    }
  }
  const Topics& topics = setup.topics;
  for (const Topic* topic : {&topics.apps, &topics.offsets, &topics.shuffle, &topics.state, &topics.outputs})
    parts.link->create_or_check(*topic);
  setup.resets = enrol(*parts.link, topics.apps, setup.apps, setup.sources, resets);
  runtime.sequencer->forward_to(parts.intake.emplace(setup));
}

Node::~Node() { parts_->has_given_up = true; }

void Node::start(const std::vector<chains::Chain*>& chains) {
  Parts& parts = *parts_;
  Setup& setup = *parts.setup;
  for (const chains::Chain* chain : chains) {
    if (!chain->courier()) continue;
    Setup::Chain& own = setup.chains.at(chain->id);
    own.outbox =
        setup.runtime.sequencer->with_correlator([&](chains::Correlator& local) { return local.outbox(chain->id); });
    if (own.carried) chain->courier()->hurry();
  }
  parts.has_started = true;
  parts.intake->start();
  parts.owner.emplace(setup, parts.gives_up);
  if (!setup.outboxes(false).empty()) parts.postman.emplace(setup);
}

void Node::stop(const std::function<bool()>& is_out_of_time) {
  Parts& parts = *parts_;
  std::future<bool> is_whole = std::async(std::launch::async, [&] {
    const bool has_sent_all = parts.intake->finish();
    parts.owner.reset();
    parts.postman.reset();
    return has_sent_all;
  });
  while (is_whole.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    parts.has_given_up = is_out_of_time();
  if (!is_whole.get()) throw Error("some input had not reached Kafka when this node stopped");
}

}  // namespace catena::cluster
