// Everything that an app may call.
#pragma once

#include "core/query/catalog.hpp"

namespace catena::engine {

const query::Catalog& builtins();

template <class Declarations>
void declare_all(const Declarations& declarations, query::Catalog& catalog) {
  for (const auto& declaration : declarations) catalog.push_back(&declaration);
}

}  // namespace catena::engine
