// Everything that an app may call.
#pragma once

#include "core/query/catalog.hpp"

namespace catena::engine {

const query::Catalog& builtins();

// Each of these is defined in one file under functions/, aggregates/ or windows/.
void declare_choices(query::Catalog& catalog);
void declare_conversions(query::Catalog& catalog);
void declare_environment(query::Catalog& catalog);
void declare_geometry(query::Catalog& catalog);
void declare_set_functions(query::Catalog& catalog);
void declare_totals(query::Catalog& catalog);
void declare_extremes(query::Catalog& catalog);
void declare_distinct(query::Catalog& catalog);
void declare_length(query::Catalog& catalog);
void declare_length_batch(query::Catalog& catalog);
void declare_time(query::Catalog& catalog);
void declare_time_batch(query::Catalog& catalog);

template <class Declarations>
void declare_all(const Declarations& declarations, query::Catalog& catalog) {
  for (const auto& declaration : declarations) catalog.push_back(&declaration);
}

}  // namespace catena::engine
