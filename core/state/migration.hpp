// Decides, without loading anything, what becomes of saved state under an edited app. docs/state.md has the rules.
#pragma once

#include "core/state/snapshot.hpp"

namespace catena::state {

/// How long the state of a removed element waits for a rollback, on the app's clock.
inline constexpr Time removed_state_lifetime = Time{7} * 24 * 3600 * 1000;

struct Change {
  enum Verb { keep, rebuild, start, drop, reset, conflict } verb;
  std::string query;  // its label
  std::string element;
  std::string reason = {};  // conflicts
  size_t position = 0;      // conflicts: of the query in the edited app

  std::string describe() const;
};

struct Migration {
  struct Element {
    const SavedElement* source = nullptr;
    bool rebuild = false;
  };
  struct Query {
    std::vector<Element> elements;
    std::vector<SavedElement> removed;
  };
  std::vector<Query> queries;  // beside those of the edited app
  std::vector<SavedQuery> removed;
  std::vector<Change> changes;
};

/// Whether some stateful query has the same text in both.
bool share_a_query(const Snapshot& saved, const std::vector<SavedQuery>& wanted);

/// `wanted` describes the edited app, with no state. Queries whose label is in `resets` start empty.
/// The result points into `saved`.
Migration plan_migration(const Snapshot& saved, const std::vector<SavedQuery>& wanted,
                         const std::vector<std::string>& resets);

}  // namespace catena::state
