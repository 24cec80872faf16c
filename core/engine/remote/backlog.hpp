// The look-ups and writes for one database that have not been sent yet. The look-ups go first, so a look-up may join
// them only if no write that waits could change its answer.
#pragma once

#include <deque>
#include <unordered_set>

#include "core/engine/remote/database.hpp"
#include "core/query/types.hpp"
#include "core/support/arena.hpp"
#include "core/support/text.hpp"

namespace catena::engine {

/// The primary key that a look-up or a write is confined to, if it is to one.
using RowKey = std::optional<std::string>;

class Backlog {
 public:
  class Reader {
   public:
    virtual void send_look_ups() = 0;

   protected:
    ~Reader() = default;
  };
  struct Write {
    std::span<const Value> parameters;
    RowKey key;
    // For a dead letter.
    Time time;
    std::span<const Value> event;
  };
  class Writer {
   public:
    virtual void send_writes(std::span<const Write> writes) = 0;

   protected:
    ~Writer() = default;
  };

  Backlog(std::unique_ptr<store::Store> store, const Occasion& occasion, size_t number)
      : database(std::move(store), occasion, number) {}

  const std::string& identity_of(std::string_view table) { return *tables_.insert(lower_case(table)).first; }
  /// `definition` tells apart two tables of Catena's that are one of the database's, whose keys may differ.
  bool could_change(const std::string& table, const void* definition, const RowKey& key) const {
    if (database.links_tables()) return !writes_.empty();
    const auto found = touched_.find(table);
    if (found == touched_.end()) return false;
    return found->second.definition != definition || !key || found->second.keys.contains(*key);
  }
  void add(Reader& reader) {
    if (std::ranges::count(readers_, &reader) == 0) readers_.push_back(&reader);
  }
  void remove(Reader& reader) { std::erase(readers_, &reader); }
  /// The write's values are in `arena`.
  void add(Writer& writer, const std::string& table, const void* definition, Write write);
  void send();

  Database database;
  OwnedArena arena;

 private:
  struct Touched {
    const void* definition;  // nullptr if any row may change
    std::unordered_set<std::string> keys;
  };

  std::set<std::string> tables_;
  std::vector<Reader*> readers_;
  std::vector<Writer*> writers_;  // beside writes_
  std::vector<Write> writes_;
  std::map<std::string, Touched> touched_;
};

}  // namespace catena::engine
