// Creates a collection, or checks one against a table's definition.
#pragma once

#include "core/stores/mongodb/connection.hpp"
#include "core/stores/mongodb/layout.hpp"

namespace catena::store::mongodb {

struct Collection {
  Layout layout;
  bool is_view = false;
  /// It is written, and has a unique index beside that of its primary key.
  bool ties_rows = false;
};

/// A collection declares no types, so the forms come from its validator, or else from its first documents.
Collection open_collection(Connection& connection, const Table& table);

}  // namespace catena::store::mongodb
