// `catena plugins`: help that is made from each plug-in's, window's and function's own declaration.
#include <fmt/format.h>

#include "chains/cli/commands.hpp"
#include "chains/correlator/host_options.hpp"
#include "chains/plugins/functions.hpp"
#include "chains/plugins/options.hpp"
#include "chains/plugins/registry.hpp"
#include "core/support/arena.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

using query::Catalog;
using query::Declaration;

struct Section {
  std::string_view heading, usage;
};

constexpr Section sections[] = {
    {"Windows", "Written `from Stream#window.name(...)`."},
    {"Stream functions", "Written `from Stream#name(...)`."},
    {"Aggregates", "Written in `select` and `having`."},
    {"Functions", "Written in any expression. [Functions](functions.md) has the rules that each namespace shares."}};

Catalog members_of(const Section& section, Catalog catalog) {
  constexpr size_t section_by_role[] = {3, 2, 0, 1, 1};
  std::erase_if(catalog, [&](const Declaration* each) { return &sections[section_by_role[each->role]] != &section; });
  std::ranges::sort(catalog, {}, [](const Declaration* each) {
    return std::pair(each->name.find(':') != std::string_view::npos, lower_case(each->name));
  });
  return catalog;
}

// "math:abs(x: number) -> double", with no result if that depends on the arguments.
std::string typed_signature(const Declaration& form) {
  const size_t result = std::ranges::find(query::returning, form.resolve) - query::returning;
  const bool is_value = form.role == Declaration::function || form.role == Declaration::aggregate;
  if (is_value && result < std::size(query::returning))
    return fmt::format("{} -> {}", form.signature(), type_names[result]);
  return form.signature();
}

Catalog catalog_of(const Configuration& configuration) {
  Catalog all = engine::builtins();
  for (const SourcePtr& app : configuration.apps) {
    for (const Declaration* each : catalog_for(*app)) {
      if (std::ranges::count(all, each) == 0) all.push_back(each);
    }
  }
  return all;
}

void print_options(std::string_view heading, const catena_plugin& plugin) {
  OwnedArena arena;
  if (plugin.option_count > 0) fmt::print("\n{}:\n", heading);
  for (const catena_option& option : options_of(plugin)) {
    const Value fallback = default_of(plugin, option, arena);
    const std::string presence = option.required != 0 ? "; required"
                                 : fallback.is_null() ? ""
                                                      : "; default " + to_json(fallback);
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

void print_all(const Registry& registry, const Catalog& catalog) {
  const auto print_line = [](std::string_view name, std::string_view summary) {
    fmt::print("  {:28} {}\n", name, summary);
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
  for (const Section& section : sections) {
    fmt::print("\n{}:\n", section.heading);
    for (const Declaration* each : members_of(section, catalog)) print_line(each->name, each->summary);
  }
}

void print_forms(const Declaration* form) {
  for (; form; form = form->next_form)
    fmt::print("{} {}\n  {}\n", query::role_names[form->role], typed_signature(*form), form->summary);
}

std::string table_cell(std::string_view text) { return fmt::format("{}", fmt::join(split(text, '|'), "\\|")); }

}  // namespace

int show_plugins(const std::string& name, const Arguments& arguments) {
  Report report;
  const Configuration configuration = load_configuration(arguments, report);
  const Registry registry(configuration.plugins);
  std::vector<std::string> names = registry.aliases();
  const Catalog catalog = catalog_of(configuration);
  if (name.empty()) {
    print_all(registry, catalog);
  } else if (const auto host = std::ranges::find(host_plugins(), name, &catena_plugin::name);
             host != host_plugins().end()) {
    print_plugin(name, *host);
  } else if (std::ranges::count(names, name) > 0) {
    print_plugin(name, find(registry, name));
  } else if (std::ranges::count(catalog, name, &Declaration::name) > 0) {
    for (const Declaration* each : catalog) print_forms(each->name == name ? each : nullptr);
  } else {
    for (const catena_plugin& each : host_plugins()) names.emplace_back(each.name);
    for (const Declaration* declaration : catalog) names.emplace_back(declaration->name);
    throw Mistakes({}, fmt::format("there is no plug-in, window or function '{}'", name), suggest(name, names));
  }
  return 0;
}

int print_language_reference(const Arguments& arguments) {
  Report report;
  const Catalog catalog = catalog_of(load_configuration(arguments, report));
  fmt::print(
      "# Language reference\n\n"
      "`./dev reference` makes this page from the declarations in the code. [Queries](queries.md) has the rest of the\n"
      "language. An argument marked `?` may be left out, and one marked `...` repeated.\n"
      "A `number` is an `int`, a `long`, a `float` or a `double`.\n");
  for (const Section& section : sections) {
    fmt::print("\n## {}\n\n{}\n\n| Form | Meaning |\n|---|---|\n", section.heading, section.usage);
    for (const Declaration* form : members_of(section, catalog)) {
      for (; form; form = form->next_form)
        fmt::print("| `{}` | {} |\n", table_cell(typed_signature(*form)), table_cell(form->summary));
    }
  }
  return 0;
}

}  // namespace catena::chains
