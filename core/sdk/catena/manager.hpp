// Chain managers: one object, such as a listening server, behind any number of chains.
// A manager names its chains' transport with `using Transport = ...`, and makes the chains in configure().
#pragma once

#include <catena/transport.hpp>

namespace catena {

/// The names of the `dynamicChains` definitions that end in this manager's transport.
inline std::span<const Value> definitions(Context manager) {
  return Value(manager.raw()->host->definitions(manager.raw())).items();
}

/// Makes a chain, which starts after the manager and stops after it, and returns its transport.
/// `substitutions` is a map that fills in the definition's @{name} placeholders.
template <class Transport>
Transport& create_chain(Context manager, Value definition, Value substitutions = {}) {
  void* instance = manager.raw()->host->create_chain(manager.raw(), definition, substitutions);
  if (!instance) throw Error("chain '{}' could not be made", definition.text());
  return static_cast<detail::Instance<Transport>*>(instance)->plugin;
}

/// Makes the chains that serve the channels in use that start with `prefix`, and returns their transports.
template <class Transport>
std::vector<Transport*> serve_channels(Context manager, std::string_view prefix) {
  std::vector<void*> instances(definitions(manager).size());
  instances.resize(manager.raw()->host->serve_channels(manager.raw(), Value(prefix), instances.data()));
  std::vector<Transport*> transports;
  for (void* instance : instances) transports.push_back(&static_cast<detail::Instance<Transport>*>(instance)->plugin);
  return transports;
}

namespace detail {

template <class T>
catena_plugin describe_manager() {
  static const catena_plugin transport = describe_transport<typename T::Transport>();
  catena_plugin plugin = describe_plugin<T>(CATENA_MANAGER_ROLE);
  plugin.transport = &transport;
  return plugin;
}

}  // namespace detail
}  // namespace catena

#define CATENA_MANAGER(Class) CATENA_DETAIL_EXPORT(Class, describe_manager)
