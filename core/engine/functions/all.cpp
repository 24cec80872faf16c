#include "core/engine/builtins.hpp"

namespace catena::engine {

// Each of these is defined in one file of this folder.
void declare_choices(query::Catalog& catalog);
void declare_conversions(query::Catalog& catalog);
void declare_environment(query::Catalog& catalog);
void declare_set_functions(query::Catalog& catalog);
void declare_geometry(query::Catalog& catalog);
void declare_log(query::Catalog& catalog);
void declare_strings(query::Catalog& catalog);
void declare_regex(query::Catalog& catalog);
void declare_math(query::Catalog& catalog);
void declare_times(query::Catalog& catalog);
void declare_json(query::Catalog& catalog);
void declare_lists(query::Catalog& catalog);
void declare_maps(query::Catalog& catalog);

void declare_functions(query::Catalog& catalog) {
  for (const auto declare :
       {declare_choices, declare_conversions, declare_environment, declare_set_functions, declare_geometry, declare_log,
        declare_strings, declare_regex, declare_math, declare_times, declare_json, declare_lists, declare_maps})
    declare(catalog);
}

}  // namespace catena::engine
