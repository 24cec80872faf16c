// Requests as SQL. This is written once, for all dialects.
#pragma once

#include "core/stores/sql/dialect.hpp"

namespace catena::store::sql {

/// A table as SQL reaches it.
struct Layout {
  struct Column {
    std::string name;  // in quotes
    Form form;
  };
  std::string name;  // likewise
  std::vector<Column> columns;
  bool ties_rows = false, has_trigger = false;
};

struct Sql {
  /// In `bindings`: how many of the sets are in use.
  static constexpr size_t set_count = SIZE_MAX;

  std::string text;
  /// For each marker, the position of its value among all the sets of parameters.
  std::vector<size_t> bindings;
  std::vector<Type> parameters, results;
};

std::string quoted(std::string_view name, const Dialect& dialect);
/// The layout that create_table() gives.
Layout new_layout(const Table& table, const Dialect& dialect);
std::vector<std::string> create_table(const Table& table, const Dialect& dialect);

/// Whether one statement can serve several sets of parameters.
bool takes_several_sets(const Request& request, const Dialect& dialect);
/// Whether the statement for several sets has a list for each parameter, and so serves any number of them.
bool takes_arrays(const Request& request, const Dialect& dialect);
/// A `find` for several sets gives the number of the set first in each row, and may be given fewer than `sets`.
Sql render(const Request& request, const Layout& layout, const Dialect& dialect, size_t sets);

}  // namespace catena::store::sql
