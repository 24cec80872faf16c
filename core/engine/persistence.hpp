// Saves and restores the stateful elements of a running app, under identities made from its plan.
#pragma once

#include "core/engine/graph.hpp"
#include "core/state/migration.hpp"

namespace catena::engine {

class Persistence {
 public:
  Persistence(const query::Plan& plan, Graph& graph, Context& context);

  /// The app's queries, with no state.
  const std::vector<state::SavedQuery>& outline() const { return outline_; }
  state::Snapshot save();
  /// The app must be new, and `migration` free of conflicts.
  void restore(const state::Snapshot& snapshot, state::Migration migration);

 private:
  struct Live {
    Graph::Query* operators;
    std::vector<Element*> elements;
    std::vector<state::SavedElement> removed = {};
  };

  void rebuild(const Live& live, const state::Migration::Query& moves);

  Context& context_;
  std::vector<state::SavedQuery> outline_;
  std::vector<Live> live_;  // beside outline_
  std::vector<state::SavedQuery> removed_;
};

}  // namespace catena::engine
