#include "chains/runtime/service.hpp"

#include <xxhash.h>

#include <filesystem>

#include "chains/runtime/retry.hpp"
#include "core/engine/remote/databases.hpp"
#include "core/support/host_name.hpp"
#include "core/support/random.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::vector<Chain*> chains_of(const std::vector<Unit>& units) {
  std::vector<Chain*> chains;
  for (const Unit& unit : units) {
    for (const Unit::Member& member : unit.members) chains.push_back(member.chain.get());
  }
  return chains;
}

void stop_input(const std::vector<Unit>& units, bool is_reloading) {
  for (Chain* chain : chains_of(units)) chain->abandon();
  for (const Unit& unit : units) {
    if (unit.manager) unit.manager->stop(&catena_plugin::stop_input, is_reloading);
    for (const Unit::Member& member : unit.members)
      member.chain->transport->stop(&catena_plugin::stop_input, is_reloading);
  }
}

void discard_unopened(Unit::Member& member) {
  if (member.pipeline) member.pipeline->for_each_codec([](Instance& codec) { codec.stop(&catena_plugin::shutdown); });
  member.pipeline.reset();
}

void shut_down(std::vector<Unit>& units, bool is_reloading) {
  for (Unit& unit : units) {
    for (Unit::Member& member : unit.members) {
      discard_unopened(member);
      member.chain->abandon();
      if (!member.chain->is_stuck()) member.chain->transport->stop(&catena_plugin::shutdown, is_reloading);
    }
    if (unit.manager) unit.manager->stop(&catena_plugin::shutdown, is_reloading);
  }
}

}  // namespace

Service::Service(Runtime& runtime, const std::string& folder, Apps* successors) : runtime_(runtime) {
  if (!folder.empty()) {
    runtime.folder = state::Folder::acquire(folder);
    runtime.crash_guard.watch(runtime.folder->crashes());
  }
  runtime.dead_letters.emplace(runtime.folder ? runtime.folder->dead_letters() : DeadLetters::file_name,
                               runtime.folder.has_value());
  runtime.sequencer.emplace(runtime.folder ? &*runtime.folder : nullptr, *runtime.dead_letters, runtime.supervisor,
                            runtime.threads, successors);
}

Service::~Service() {
  runtime_.dead_letters->copy_to({});
  runtime_.sequencer->close();
  checkpointer_.reset();
  runtime_.sequencer->close_journal();
}

void Service::start(Deployment deployment, const std::vector<std::string>& resets) {
  runtime_.cluster.empty() ? apply(std::move(deployment), resets) : join_cluster(std::move(deployment), resets);
  has_started_ = true;
  checkpointer_.emplace(*runtime_.sequencer, settings().checkpoint_interval);
}

void Service::join_cluster(Deployment deployment, const std::vector<std::string>& resets) {
  if (runtime_.sequencer->with_correlator([](Correlator& correlator) { return !correlator.apps().entries.empty(); }))
    throw Error("{} holds the state of a single process, which a cluster cannot take over", runtime_.folder->path());
  configuration_ = deployment.configuration;
  std::vector<MeasuredApp> measured = measure(deployment.apps);
  node_.emplace(runtime_, deployment, resets, identity());
  apply(std::move(deployment), {});
  measured_apps_ = std::move(measured);
  node_->start(chains_of(units_));
}

std::vector<Service::MeasuredApp> Service::measure(Apps& apps) const {
  std::vector<MeasuredApp> measured;
  if (!runtime_.is_measured) return measured;
  apps.measure();
  for (const Apps::Entry& entry : apps.entries)
    measured.push_back({entry.source.name, entry.app.plan(), entry.app.meters()});
  return measured;
}

std::string Service::reload(const std::function<Deployment()>& load) {
  std::string cause;
  try {
    Deployment next = load();
    next.show_remarks();
    change_to(std::move(next));
    return log::info("reloaded"), cause;
  } catch (const Mistakes& mistakes) {
    log::write_verbatim(CATENA_ERROR, cause = mistakes.what());
  } catch (const std::exception& error) {
    log::error("{}", cause = error.what());
  }
  if (!runtime_.supervisor.has_failed()) log::error("the reload failed, so the old version runs on");
  return cause;
}

void Service::change_to(Deployment next) {
  if (node_) throw Error("a node of a cluster takes changes only when it starts");
  if (runtime_.sequencer->awaits_database())
    throw Error("an event is waiting for a database; try again once that is back");
  runtime_.sequencer->with_correlator(
      [&](Correlator& correlator) { next.apps.check_restore(correlator.apps().save(), {}); });
  if (runtime_.folder) next.apps.databases->mark_as(identity());
  next.apps.databases->open();  // while events still flow, and with no waiting for one that has never answered
  try {
    apply(std::move(next), {});
  } catch (const std::exception&) {
    runtime_.supervisor.guard([&] { apply(Deployment(configuration_, runtime_), {}); });
    throw;
  }
  checkpointer_->set_interval(settings().checkpoint_interval);
}

void Service::create_chain(const std::string& id, std::string_view definition, Value substitutions,
                           const std::vector<std::string>& channels, const std::string& default_channel) {
  auto next = std::make_shared<Configuration>(*configuration_);
  const auto found =
      std::ranges::find(next->dynamic_chains, definition, [](const ChainDefinition& each) { return each.name.text; });
  if (found == next->dynamic_chains.end()) throw Error("there is no definition {}", quote(definition));
  ChainDefinition& chain = next->start_chains.emplace_back(instantiate(*found, substitutions));
  chain.name.text = id;
  chain.is_instantiated = true;
  const auto scalar = [&](const std::string& text) { return Node{Node::scalar, chain.name.at, text, {}, {}}; };
  Node list{Node::list, chain.name.at, {}, {}, {}};
  std::ranges::transform(channels, std::back_inserter(list.items), scalar);
  if (!channels.empty()) chain.elements[0].options.set(scalar("subscribeChannels"), list);
  if (!default_channel.empty()) chain.elements[0].options.set(scalar("defaultChannel"), scalar(default_channel));
  change_to(Deployment(std::move(next), runtime_));
}

void Service::destroy_chain(std::string_view id) {
  auto next = std::make_shared<Configuration>(*configuration_);
  const auto is_it = [&](const ChainDefinition& each) { return each.is_instantiated && each.name.text == id; };
  if (std::erase_if(next->start_chains, is_it) == 0) throw Error("no chain {} has been created", quote(id));
  change_to(Deployment(std::move(next), runtime_));
}

std::string Service::retry_dead_letters() { return chains::retry_dead_letters(runtime_, chains_of(units_)); }

// With no state folder to remember one, it comes from where the process runs and what it runs.
uint64_t Service::identity() const {
  if (runtime_.folder)
    return runtime_.sequencer->with_correlator([](Correlator& correlator) { return correlator.identity(); });
  if (!runtime_.cluster.empty()) return random_number();  // since several nodes may run in one place
  const std::vector<Chain*> chains = chains_of(units_);
  const std::string place = fmt::format("{} {} {}", host_name(), std::filesystem::current_path().string(),
                                        chains.empty() ? "" : chains[0]->at.source->name);
  return XXH3_64bits(place.data(), place.size());
}

// Unchanged chains never notice, except that their batches wait while the sequencer is paused.
void Service::apply(Deployment next, const std::vector<std::string>& resets) {
  Sequencer& sequencer = *runtime_.sequencer;
  std::vector<state::ChainProfile> profiles;
  for (const Unit& unit : next.units) {
    for (const Unit::Member& member : unit.members) profiles.push_back(member.chain->profile(*member.pipeline));
  }
  std::vector<Unit> leaving;
  const std::vector<Chain*> closing = merge_units(std::move(next.units), leaving);
  wind_down(closing, leaving);

  const auto changes = sequencer.with_correlator([&](Correlator& correlator) {
    correlator.open_databases(next.apps);
    return correlator.hand_over(next.apps, resets);
  });
  start_plugins(profiles);
  measured_apps_ = measure(next.apps);
  sequencer.install(std::move(next.apps), profiles);
  log_changes(changes);
  configuration_ = std::move(next.configuration);
  log::set_level(settings().log_level());
  sequencer.with_correlator([&](Correlator& correlator) {
    correlator.copy_dead_letters_to(settings().dead_letter_channel.text, sequencer.forwarder());
  });
  try {
    sequencer.checkpoint();
  } catch (const std::exception&) {
    if (!has_started_) throw;  // otherwise the checkpointer keeps trying, and says why
  }
  sequencer.resume();
  open_chains();
  tidy();
}

void Service::tidy() {
  std::erase_if(retired_, [](const Unit& unit) {
    return std::ranges::none_of(unit.members, [](const Unit::Member& member) {
      return member.chain->owes_verdicts() || member.chain->is_stuck();
    });
  });
}

bool Service::is_stuck() const {
  return std::ranges::any_of(chains_of(units_), &Chain::is_stuck) ||
         std::ranges::any_of(chains_of(retired_), &Chain::is_stuck);
}

// Makes units_ those of `next`, keeping each that already runs. Returns the chains whose pipelines must close.
std::vector<Chain*> Service::merge_units(std::vector<Unit> next, std::vector<Unit>& leaving) {
  std::map<std::string, Unit> running;
  for (Unit& unit : units_) running.emplace(unit.fingerprint(), std::move(unit));
  units_ = std::move(next);
  std::vector<Chain*> closing;
  for (Unit& unit : units_) {
    auto twin = running.extract(unit.fingerprint());
    if (!twin) continue;
    std::swap(unit, twin.mapped());
    for (size_t i = 0; i < unit.members.size(); ++i) {
      Unit::Member& member = unit.members[i];
      std::unique_ptr<Pipeline>& wanted = twin.mapped().members[i].pipeline;
      if (member.chain->is_open() && member.chain->pipeline()->fingerprint == wanted->fingerprint) continue;
      discard_unopened(member);
      member.pipeline = std::move(wanted);
      closing.push_back(member.chain.get());
    }
  }
  for (auto& [fingerprint, unit] : running) leaving.push_back(std::move(unit));
  std::ranges::copy(chains_of(leaving), std::back_inserter(closing));
  return closing;
}

// Ends with the sequencer paused.
void Service::wind_down(const std::vector<Chain*>& chains, std::vector<Unit>& leaving) {
  runtime_.sequencer->set_draining(true);
  stop_input(leaving, true);
  for (Chain* chain : chains) chain->close_intake();
  runtime_.sequencer->pause();
  drain(chains, [deadline = Clock::now() + 1s] { return Clock::now() >= deadline; });
  shut_down(leaving, true);
  std::ranges::move(leaving, std::back_inserter(retired_));
}

void Service::start_plugins(const std::vector<state::ChainProfile>& profiles) {
  Sequencer& sequencer = *runtime_.sequencer;
  const Instance::Start how{runtime_.folder.has_value(), identity()};
  std::map<std::string, state::SavedChain> earlier;
  sequencer.with_correlator([&](Correlator& correlator) {
    const auto origins = correlator.predecessors(profiles);
    for (size_t i = 0; i < profiles.size(); ++i) {
      if (origins[i] && origins[i]->saved.profile.transport == profiles[i].transport)
        earlier[profiles[i].id] = origins[i]->saved;
    }
  });
  for (const Unit& unit : units_) {
    if (unit.manager) unit.manager->start(how);
    for (const auto& [chain, pipeline] : unit.members) {
      if (!pipeline) continue;
      pipeline->for_each_codec([&](Instance& codec) { codec.start(how); });
      const state::ChainProfile profile = chain->profile(*pipeline);
      const state::SavedChain& old = earlier[chain->id];
      const bool is_recovering =
          sequencer.ended_abruptly() && old.profile.options_hash == profile.options_hash && old.removed_at == never;
      chain->transport->start({how.is_durable, how.deployment, is_recovering, old.position});
    }
  }
}

void Service::open_chains() {
  const auto make_ready = [&](Instance& instance) { runtime_.supervisor.guard([&] { instance.make_ready(); }); };
  for (Unit& unit : units_) {
    for (auto& [chain, pipeline] : unit.members) {
      if (!pipeline) continue;
      pipeline->for_each_codec(make_ready);
      chain->open(std::move(pipeline));
      make_ready(*chain->transport);
    }
  }
  for (const Unit& unit : units_) {
    if (unit.manager) make_ready(*unit.manager);
  }
}

bool Service::await_idle(const std::vector<Chain*>& chains, const std::function<bool()>& is_out_of_time) const {
  const auto is_idle = [](const Chain* chain) { return !chain->courier() || chain->courier()->is_idle(); };
  for (const Chain* chain : chains) {
    if (chain->courier()) chain->courier()->hurry();
  }
  // Twice, since a response may fill an outbox that has just been looked at.
  const auto are_idle = [&] { return std::ranges::all_of(chains, is_idle) && std::ranges::all_of(chains, is_idle); };
  while (!are_idle() && !is_out_of_time()) std::this_thread::sleep_for(1ms);
  return are_idle();
}

bool Service::drain(const std::vector<Chain*>& chains, const std::function<bool()>& is_out_of_time) {
  const bool is_drained = await_idle(chains, is_out_of_time);
  for (Chain* chain : chains) chain->close_output();
  return is_drained;
}

void Service::stop(const std::function<bool()>& is_out_of_time) {
  Sequencer& sequencer = *runtime_.sequencer;
  sequencer.set_draining(true);
  stop_input(units_, false);
  for (Chain* chain : chains_of(units_)) {
    if (!chain->takes_responses()) chain->close_intake();
  }
  if (std::ranges::any_of(chains_of(units_), &Chain::takes_responses)) await_idle(chains_of(units_), is_out_of_time);
  for (Chain* chain : chains_of(units_)) chain->close_intake();
  sequencer.close();
  if (node_) runtime_.supervisor.guard([&] { node_->stop(is_out_of_time); });
  checkpointer_.reset();
  const bool is_drained = drain(chains_of(units_), is_out_of_time);
  if (has_started_) runtime_.supervisor.guard([&] { save_last_state(is_drained); });
  sequencer.close_journal();
  shut_down(units_, false);
}

void Service::save_last_state(bool is_drained) {
  if (runtime_.folder) {
    runtime_.sequencer->checkpoint(is_drained);
    if (is_drained) runtime_.crash_guard.wipe();
    if (!is_drained) log::warn("some output could not be delivered in time; the next run will deliver it");
    return;
  }
  const size_t undelivered = node_ ? 0 : runtime_.sequencer->with_correlator([](Correlator& correlator) {
    return correlator.dead_letter_undelivered("it had not been delivered when Catena stopped");
  });
  if (!runtime_.dead_letters->save()) throw Error("some dead letters could not be kept");
  if (undelivered > 0) throw Error("{} could not be delivered", plural(undelivered, "event"));
}

bool Service::inputs_have_ended() const {
  const auto has_ended = [](const Chain* chain) {
    return chain->input_has_ended || chain->transport->shape().input < CATENA_FINITE_INPUT;
  };
  return !node_ && is_finite(units_) && std::ranges::all_of(chains_of(units_), has_ended);
}

std::vector<Chain*> Service::chains() const { return chains_of(units_); }

std::map<std::string, int64_t> Service::status_values() const {
  std::map<std::string, int64_t> values;
  for (const Unit& unit : units_) {
    if (unit.manager) unit.manager->list_status(values);
    for (const Unit::Member& member : unit.members) {
      if (const Pipeline* pipeline = member.chain->pipeline())
        pipeline->for_each_codec([&](const Instance& codec) { codec.list_status(values); });
      member.chain->transport->list_status(values);
    }
  }
  return values;
}

}  // namespace catena::chains
