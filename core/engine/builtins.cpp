#include "core/engine/builtins.hpp"

namespace catena::engine {

const query::Catalog& builtins() {
  static const query::Catalog catalog = [] {
    query::Catalog all;
    for (const auto declare : {declare_length, declare_length_batch, declare_time, declare_time_batch, declare_totals,
                               declare_extremes, declare_distinct, declare_choices, declare_conversions,
                               declare_environment, declare_set_functions, declare_geometry}) {
      declare(all);
    }
    return all;
  }();
  return catalog;
}

}  // namespace catena::engine
