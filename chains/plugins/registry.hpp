// Finds the plug-in behind an alias, and loads its library. Libraries stay loaded.
#pragma once

#include "chains/config/configuration.hpp"

namespace catena::chains {

struct Plugin {
  const catena_plugin* api = nullptr;
  const Node* global_options = nullptr;
  bool is_standard = false;
};

class Registry {
 public:
  /// `declared` must outlive the registry.
  explicit Registry(const std::vector<Node::Entry>& declared) : declared_(declared) {}

  /// Throws Mistakes that name the library or the class at fault.
  Plugin find(const Node& alias) const;
  /// Those of the standard plug-ins, then those declared.
  std::vector<std::string> aliases() const;

 private:
  const std::vector<Node::Entry>& declared_;
};

}  // namespace catena::chains
