#include "chains/runtime/chain_factory.hpp"

#include <catena/plugin.hpp>

#include "chains/plugins/options.hpp"
#include "chains/runtime/checks.hpp"

namespace catena::chains {
namespace {

Element with_global_options(Element element, const Plugin& plugin) {
  if (!plugin.global_options) return element;
  for (const Node::Entry& entry : plugin.global_options->as_map("'globalConfig'")) {
    if (element.options.form == Node::null) element.options.form = Node::map;
    if (!element.options.find(entry.name())) element.options.entries.push_back(entry);
  }
  return element;
}

ChainDefinition instantiate(ChainDefinition definition, Value substitutions) {
  const Lookup lookup = [&](std::string_view name, const Span& at) {
    if (const Value value = substitutions[name]; value.is_string()) return std::string(value.text());
    throw Mistakes(at, fmt::format("nothing gives @{{{}}} a value", name), "only the manager of a dynamic chain can");
  };
  for (Element& element : definition.elements) element.options.substitute('@', lookup);
  return definition;
}

}  // namespace

std::string Unit::fingerprint() const {
  std::string text = manager ? manager->placement.owner + manager->fingerprint() : "";
  for (const Member& member : members)
    text += fmt::format("{:?}{}", member.chain->id, member.chain->transport->fingerprint());
  return text;
}

std::vector<Unit> ChainFactory::make_all() {
  std::vector<Unit> units;
  for (const ManagerDefinition& manager : configuration_.managers)
    report_.attempt([&] { make_manager(manager, units.emplace_back()); });
  for (const ChainDefinition& definition : configuration_.dynamic_chains) {
    if (!managed_.contains(&definition)) report_.attempt([&] { check_unused(definition); });
  }
  for (const ChainDefinition& chain : configuration_.start_chains) {
    report_.attempt([&] { make_chain(chain.name.text, instantiate(chain, {}), false, units.emplace_back()); });
  }
  return units;
}

Placement ChainFactory::place(const Element& element, const std::string& owner) const {
  return {&runtime_, owner, configuration_.settings.log_level(element.alias.text, owner)};
}

void ChainFactory::make_manager(const ManagerDefinition& definition, Unit& unit) {
  const Node& alias = definition.element.alias;
  const Plugin plugin = registry_.find(alias);
  if (plugin.api->role != CATENA_MANAGER_ROLE)
    throw Mistakes(alias.at, fmt::format("'{}' has no manager", alias.text), "put its chain under startChains");
  offered_.clear();
  for (const ChainDefinition& chain : configuration_.dynamic_chains) {
    // A standard transport goes by several names, but two declared aliases of one class are kept apart.
    const Node& transport = chain.elements.back().alias;
    const auto is_declared = [&](const Node& name) {
      return std::ranges::count(configuration_.plugins, name.text, &Node::Entry::name) > 0;
    };
    bool is_its_own = transport.text == alias.text;
    if (!is_declared(transport) || !is_declared(alias))
      Report().attempt([&] { is_its_own = registry_.find(transport).api == plugin.api; });
    if (is_its_own) offered_.emplace_back(chain.name.text), managed_.insert(&chain);
  }
  if (offered_.empty())
    throw Mistakes(definition.name.at, fmt::format("no definition under dynamicChains ends in '{}'", alias.text));

  manager_unit_ = &unit;
  manager_name_ = definition.name.text;
  chain_has_failed_ = false;
  Placement placement = place(definition.element, manager_name_);
  placement.factory = this;
  try {
    unit.manager =
        std::make_unique<Instance>(*plugin.api, with_global_options(definition.element, plugin), placement, host_api());
    unit.manager->placement.factory = nullptr;
  } catch (const Mistakes&) {
    // The manager gave up at its first mistake, but the definitions may hold more.
    const bool is_own_mistake = !chain_has_failed_;
    for (const ChainDefinition* chain : managed_) {
      Unit scratch;
      const bool needs_values =
          std::ranges::any_of(chain->elements, [](const Element& each) { return each.options.mentions("@{"); });
      if (!needs_values) make_chain("", *chain, true, scratch);
    }
    if (is_own_mistake) throw;
  }
}

void* ChainFactory::make_managed_chain(std::string_view definition, Value substitutions) {
  const auto& all = configuration_.dynamic_chains;
  const auto found = std::ranges::find(all, definition, [](const ChainDefinition& each) { return each.name.text; });
  if (found == all.end()) return nullptr;
  std::string id = fmt::format("{}-{}", manager_name_, definition);
  for (int copy = 2; chain_ids_.contains(id); ++copy) id = fmt::format("{}-{}-{}", manager_name_, definition, copy);
  bool is_made = false;
  report_.attempt([&] { is_made = make_chain(id, instantiate(*found, substitutions), true, *manager_unit_); });
  chain_has_failed_ |= !is_made;
  return is_made ? manager_unit_->members.back().chain->transport->self : nullptr;
}

void ChainFactory::check_unused(const ChainDefinition& definition) {
  const Node& transport = definition.elements.back().alias;
  const bool is_managed = registry_.find(transport).api->role == CATENA_MANAGER_ROLE;
  throw Mistakes(
      definition.name.at,
      fmt::format("the definition '{}' has no manager, so nothing would make a chain from it", definition.name.text),
      is_managed ? fmt::format("add one under dynamicChainManagers, with 'transport: {}'", transport.text)
                 : "move it to startChains");
}

bool ChainFactory::make_chain(const std::string& id, const ChainDefinition& definition, bool is_managed, Unit& unit) {
  if (!id.empty() && !chain_ids_.insert(id).second)
    throw Mistakes(definition.name.at, fmt::format("there is already a chain '{}'", id));
  Unit::Member member{std::make_unique<Chain>(id, definition.name.at), std::make_unique<Pipeline>()};
  Pipeline& pipeline = *member.pipeline;
  pipeline.chain = id;
  pipeline.runtime = &runtime_;
  const std::span<const Element> elements = definition.elements;
  bool is_sound = report_.attempt([&] { read_host(elements.front(), pipeline); });
  for (const Element& codec : elements.subspan(1, elements.size() - 2))
    is_sound &= report_.attempt([&] { add_codec(codec, pipeline); });
  is_sound &= report_.attempt([&] { make_transport(elements.back(), is_managed, member); });
  std::ranges::reverse(pipeline.decoders);
  for (size_t stage = 0; stage < pipeline.decoders.size(); ++stage) pipeline.decoders[stage]->placement.stage = stage;
  if (!is_sound || !report_.attempt([&] { check_payloads(pipeline, *member.chain->transport); })) return false;
  unit.members.push_back(std::move(member));
  return true;
}

void ChainFactory::read_host(const Element& element, Pipeline& pipeline) const {
  const auto& [alias, options] = element;
  if (alias.text == "apama.eventString" || alias.text == "catena.passthrough")
    throw Mistakes(alias.at, alias.text + " is not supported yet");
  if (alias.text != event_map_plugin().name) {
    throw Mistakes(alias.at, fmt::format("a chain starts with a host plug-in, and '{}' is not one", alias.text),
                   "write apama.eventMap first, then the codecs, then the transport");
  }
  OwnedArena arena;
  detail::assign_options(pipeline.host, check_options(event_map_plugin(), alias, options, arena));
  pipeline.host_element = element;
  pipeline.fingerprint = options.canonical();
}

void ChainFactory::add_codec(const Element& element, Pipeline& pipeline) const {
  const Plugin plugin = registry_.find(element.alias);
  if (plugin.api->role != CATENA_CODEC_ROLE)
    throw Mistakes(element.alias.at, fmt::format("'{}' is a transport, so it must end its chain", element.alias.text));
  Placement placement = place(element, pipeline.chain);
  placement.pipeline = &pipeline;
  for (auto* codecs : {&pipeline.decoders, &pipeline.encoders}) {
    placement.towards_host = codecs == &pipeline.decoders;
    codecs->push_back(
        std::make_unique<Instance>(*plugin.api, with_global_options(element, plugin), placement, host_api()));
  }
  const Instance& codec = *pipeline.decoders.back();
  pipeline.fingerprint += codec.alias() + codec.fingerprint();
  pipeline.has_own_plugins |= !plugin.is_standard;
  if (const size_t limit = codec.shape().batch_limit) pipeline.batch_limit = std::min(pipeline.batch_limit, limit);
}

void ChainFactory::make_transport(const Element& element, bool is_managed, Unit::Member& member) const {
  Chain& chain = *member.chain;
  const auto& [name, at] = std::tie(element.alias.text, element.alias.at);
  const Plugin plugin = registry_.find(element.alias);
  if (plugin.api->role == CATENA_CODEC_ROLE)
    throw Mistakes(at, fmt::format("a chain ends with a transport, and '{}' is a codec", name));
  if (plugin.api->role == CATENA_MANAGER_ROLE && !is_managed) {
    throw Mistakes(at, fmt::format("'{}' has a manager", name),
                   "put its chain under dynamicChains, and a manager under dynamicChainManagers");
  }
  Placement placement = place(element, chain.id);
  placement.chain = &chain;
  member.pipeline->has_own_plugins |= !plugin.is_standard;
  chain.transport =
      std::make_unique<Instance>(is_managed ? *plugin.api->transport : *plugin.api,
                                 is_managed ? element : with_global_options(element, plugin), placement, host_api());
}

}  // namespace catena::chains
