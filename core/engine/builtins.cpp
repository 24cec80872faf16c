#include "core/engine/builtins.hpp"

namespace catena::engine {

void declare_windows(query::Catalog& catalog);
void declare_functions(query::Catalog& catalog);
void declare_periods(query::Catalog& catalog);
// Each of these is defined in one file under aggregates/.
void declare_totals(query::Catalog& catalog);
void declare_extremes(query::Catalog& catalog);
void declare_distinct(query::Catalog& catalog);
void declare_collectors(query::Catalog& catalog);
void declare_percentile(query::Catalog& catalog);

const query::Catalog& builtins() {
  static const query::Catalog catalog = [] {
    query::Catalog all;
    for (const auto declare : {declare_windows, declare_totals, declare_extremes, declare_distinct, declare_functions,
                               declare_collectors, declare_percentile, declare_periods})
      declare(all);
    return all;
  }();
  return catalog;
}

}  // namespace catena::engine
