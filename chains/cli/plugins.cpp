// `catena plugins`: help that is made from each plug-in's, window's and function's own declaration.
#include "chains/cli/commands.hpp"
#include "chains/correlator/host_options.hpp"
#include "chains/plugins/options.hpp"
#include "chains/plugins/registry.hpp"
#include "core/engine/builtins.hpp"
#include "core/support/arena.hpp"
#include "core/support/json.hpp"

namespace catena::chains {
namespace {

void print_options(std::string_view heading, const catena_plugin& plugin) {
  OwnedArena arena;
  const Value defaults = plugin.defaults ? Value(plugin.defaults(&arena)) : Value();
  if (plugin.option_count > 0) fmt::print("\n{}:\n", heading);
  for (const catena_option& option : options_of(plugin)) {
    const Value fallback = defaults[option.name];
    const bool has_default = !fallback.is_null() && fallback != Value("") && fallback != Value::list({});
    const std::string presence = option.required != 0 ? "; required"
                                 : has_default        ? "; default " + to_json(fallback)
                                                      : "";
    fmt::print("  {} ({}{})\n      {}\n", option.name, describe(option), presence, option.help);
  }
}

void print_plugin(std::string_view name, const catena_plugin& plugin) {
  fmt::print("{}\n  {}\n", name, plugin.summary);
  print_options(plugin.transport ? "Options under managerConfig" : "Options", plugin);
  if (plugin.transport) print_options("Options in a chain", *plugin.transport);
}

const catena_plugin& find(const Registry& registry, const std::string& alias) {
  return *registry.find({Node::scalar, {}, alias, {}, {}}).api;
}

void print_all(const Registry& registry) {
  const auto print_line = [](std::string_view name, std::string_view summary) {
    fmt::print("  {:23} {}\n", name, summary);
  };
  fmt::print("Host plug-ins:\n");
  for (const catena_plugin& host : host_plugins()) print_line(host.name, host.summary);
  for (const bool lists_codecs : {true, false}) {
    fmt::print("\n{}:\n", lists_codecs ? "Codecs" : "Transports");
    for (const std::string& alias : registry.aliases()) {
      const catena_plugin& plugin = find(registry, alias);
      if ((plugin.role == CATENA_CODEC_ROLE) == lists_codecs) print_line(alias, plugin.summary);
    }
  }
  using query::Declaration;
  for (const auto& [role, heading] : {std::pair(Declaration::window, "Windows"),
                                      {Declaration::aggregate, "Aggregates"},
                                      {Declaration::function, "Functions"},
                                      {Declaration::transform, "Stream functions"}}) {
    fmt::print("\n{}:\n", heading);
    for (const Declaration* declaration : engine::builtins()) {
      if (declaration->role == role) print_line(declaration->name, declaration->summary);
    }
  }
}

}  // namespace

int show_plugins(const std::string& name, const Arguments& arguments) {
  Report report;
  const Configuration configuration = load_configuration(arguments, report);
  const Registry registry(configuration.plugins);
  std::vector<std::string> names = registry.aliases();
  const auto builtin = std::ranges::find(engine::builtins(), name, &query::Declaration::name);
  if (name.empty()) {
    print_all(registry);
  } else if (const auto host = std::ranges::find(host_plugins(), name, &catena_plugin::name);
             host != host_plugins().end()) {
    print_plugin(name, *host);
  } else if (std::ranges::count(names, name) > 0) {
    print_plugin(name, find(registry, name));
  } else if (builtin != engine::builtins().end()) {
    fmt::print("{} {}\n  {}\n", query::role_names[(*builtin)->role], (*builtin)->signature(), (*builtin)->summary);
  } else {
    for (const catena_plugin& each : host_plugins()) names.emplace_back(each.name);
    for (const query::Declaration* declaration : engine::builtins()) names.emplace_back(declaration->name);
    throw Mistakes({}, fmt::format("there is no plug-in, window or function '{}'", name), suggest(name, names));
  }
  return 0;
}

}  // namespace catena::chains
