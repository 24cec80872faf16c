// A table that is in a database.
#pragma once

#include "core/engine/remote/cache.hpp"
#include "core/engine/remote/databases.hpp"
#include "core/engine/remote/tape.hpp"
#include "core/query/plan.hpp"

namespace catena::engine {

class RemoteTable {
 public:
  RemoteTable(const query::Plan& app, size_t number, Databases& databases)
      : plan(app.stores[number]),
        backlog(databases.backlog_for(plan.external.value())),
        databases(databases),
        identity(backlog.identity_of(plan.external->table)) {
    const query::External& external = plan.external.value();
    table = {external.table, {}, plan.primary_key, plan.indexed};
    for (const auto& [name, type] : plan.schema)
      table.columns.push_back({name.starts_with('#') ? "AGG_" + name.substr(1) : name, static_cast<store::Type>(type)});

    std::erase_if(table.indexed, [&](size_t column) { return std::ranges::count(plan.primary_key, column) > 0; });
    for (const query::Query& query : app.queries) {
      if (!query.change || query.change->table != number) continue;
      using query::syntax::Action;
      const Action::Verb verb = query.change->verb;
      table.is_written = true;
      table.is_inserted_into |= verb == Action::insert || verb == Action::upsert;
      table.is_updated |= verb == Action::update || verb == Action::upsert;
      table.is_deleted_from |= verb == Action::remove;
    }
    backlog.database.add(table);
    if (external.cache) cache.emplace(*external.cache);
  }

  Database& database() const { return backlog.database; }
  bool could_change(const RowKey& key) const { return backlog.could_change(identity, this, key); }
  bool ties_rows() const { return database().ties_rows(table.name); }

  /// Whether the app's writes to it may bear on other tables, which no plan can foresee. That goes on the tape, so that
  /// a record is applied again in the same way without the database.
  bool needs_single_events() const {
    if (!table.is_written) return false;
    constexpr std::string_view question = "linked";
    Tape& tape = databases.tape();
    if (tape.is_loaded() && tape.answer(question)) return true;
    if (databases.occasion().sort == Occasion::committed) return false;
    database().open_once();
    if (database().links_tables() && tape.is_recording()) tape.add(question, "", true);
    return database().links_tables();
  }

  bool has_rows() const {
    store::Request any;
    any.table = table;
    if (database().traits().orders) any.limit = 1;
    Spool rows;
    database().find(*database().statement(any), {{}, 1}, rows);
    return rows.next(0).has_value();
  }

  const query::Store& plan;
  Backlog& backlog;
  Databases& databases;
  /// The same object for each definition of this table.
  const std::string& identity;
  store::Table table;
  std::optional<Cache> cache;
};

}  // namespace catena::engine
