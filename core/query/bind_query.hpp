// Binds the middle of one query: its filters, window and selection.
#pragma once

#include "core/query/bind_expression.hpp"

namespace catena::query {

/// Fills in the steps and the selection of `query`, which reads `stream`. Throws Mistakes.
void bind_query(const syntax::Query& written, const Stream& stream, const Catalog& catalog, Query& query);

/// Adds an attribute to a schema, and throws Mistakes if its name is taken.
void add_attribute(Schema& schema, const syntax::Name& name, Type type);

}  // namespace catena::query
