// Checks what the user wrote against the options that a plug-in declares.
#pragma once

#include "chains/config/yaml.hpp"

namespace catena::chains {

std::vector<catena_option> options_of(const catena_plugin& plugin);
/// Null if it has none to speak of: it is required, or its default is empty.
Value default_of(const catena_plugin& plugin, const catena_option& option, Arena& arena);
/// "text", "an integer from 1 to 9", and so on.
std::string describe(const catena_option& option);

/// The options as a map of typed values, which points into `written` and `arena`. An empty value counts as not set.
/// Throws Mistakes, with every unknown, missing or ill-typed option.
Value check_options(const catena_plugin& plugin, const Node& alias, const Node& written, Arena& arena);

}  // namespace catena::chains
