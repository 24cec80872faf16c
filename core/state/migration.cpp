#include "core/state/migration.hpp"

#include <map>
#include <set>
#include <tuple>

namespace catena::state {
namespace {

using Role = SavedElement::Role;

std::vector<const SavedElement*> bases_of(const SavedQuery& query) {
  std::vector<const SavedElement*> bases;
  for (const SavedElement& element : query.elements) {
    if (element.is_base()) bases.push_back(&element);
  }
  return bases;
}

std::string names_of(const SavedQuery& query, Role role) {
  std::string names;
  for (const SavedElement& element : query.elements) {
    if (element.role == role)
      names +=
          (names.empty() ? "" : " and ") + element.name + (element.variant.empty() ? "" : " on the " + element.variant);
  }
  return names;
}

std::string retyped_column(const Schema& before, const Schema& after) {
  for (const auto& [name, type] : after) {
    const auto old = find_attribute(before, name);
    if (old && before[*old].type != type)
      return fmt::format("'{}' was {} and is now {}", name, name_of(before[*old].type), name_of(type));
  }
  return {};
}

std::string changed(std::string_view what, const std::string& before, const std::string& after) {
  if (before == after) return {};
  return fmt::format("its {} was {} and is now {}", what, before.empty() ? "none" : before,
                     after.empty() ? "none" : after);
}

bool continues(const SavedElement& old, const SavedElement& wanted) {
  // A saved aggregate may lack its last columns, which are the types of its constants.
  const bool same_columns = wanted.is_aggregate()
                                ? std::ranges::mismatch(old.columns, wanted.columns).in1 == old.columns.end()
                                : retyped_column(old.columns, wanted.columns).empty();
  return same_columns && std::tie(old.role, old.name, old.grouping, old.variant) ==
                             std::tie(wanted.role, wanted.name, wanted.grouping, wanted.variant);
}

// Why no state at all can pass from one query to the other, or nothing.
std::string incompatibility(const SavedQuery& old, const SavedQuery& wanted) {
  std::vector reasons{changed("input", old.identity.input, wanted.identity.input),
                      changed("partition key", old.identity.partition_key, wanted.identity.partition_key),
                      changed("window", names_of(old, Role::window), names_of(wanted, Role::window)),
                      changed("pattern", names_of(old, Role::pattern), names_of(wanted, Role::pattern))};
  const auto before = bases_of(old), after = bases_of(wanted);
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    reasons.push_back(changed("key", before[i]->grouping, after[i]->grouping));
    reasons.push_back(retyped_column(before[i]->columns, after[i]->columns));
  }
  const auto first = std::ranges::find_if(reasons, [](const std::string& reason) { return !reason.empty(); });
  return first == reasons.end() ? "" : *first;
}

// The state that pairing these two would throw away although its element is still there.
std::vector<Change> conflicts(const SavedQuery& old, const SavedQuery& wanted) {
  std::vector<Change> found;
  const std::string general = incompatibility(old, wanted);
  for (const SavedElement& element : old.elements) {
    if (element.is_removed() || element.key_count == 0 || element.role == Role::window_aggregate ||
        element.role == Role::schedule)
      continue;
    const auto successor = std::ranges::find(wanted.elements, element.name, &SavedElement::name);
    if (successor == wanted.elements.end() && !element.is_base()) continue;
    std::string reason = general;
    if (reason.empty() && !element.is_base()) reason = changed("group by", element.grouping, successor->grouping);
    if (reason.empty() && !element.is_base()) reason = retyped_column(element.columns, successor->columns);
    if (!reason.empty()) found.push_back({Change::conflict, wanted.identity.label(), element.describe(), reason});
  }
  return found;
}

size_t count_shared(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::count_if(a, [&](const std::string& part) { return std::ranges::count(b, part) > 0; });
}

auto ends_of(const QueryIdentity& query) { return std::tie(query.input, query.steps, query.target); }

struct Candidate {
  size_t old, wanted;
  std::tuple<bool, bool, size_t, bool, bool, bool, size_t> merit;
};

// Of two queries with the same name or the same ends.
std::optional<Candidate> candidate(const SavedQuery& old, const SavedQuery& wanted) {
  const QueryIdentity &a = old.identity, &b = wanted.identity;
  const bool same_name = !a.name.empty() && a.name == b.name;
  const bool same_ends = ends_of(a) == ends_of(b);
  const bool same_text = same_ends && a.selection == b.selection;
  const bool renamed = !same_name && !a.name.empty() && !b.name.empty();
  const bool fits = incompatibility(old, wanted).empty() && conflicts(old, wanted).empty();
  if (renamed && !same_text) return std::nullopt;
  if (old.is_removed() && !(fits && (same_name || (same_text && !renamed)))) return std::nullopt;
  return Candidate{0,
                   0,
                   {fits, same_name && !old.is_removed(), count_shared(a.feeders, b.feeders), same_text, same_name,
                    !old.is_removed(), count_shared(a.selection, b.selection)}};
}

// For each wanted query, the saved one that it goes on from. The likeliest pairs are made first.
std::vector<const SavedQuery*> match(const std::vector<SavedQuery>& saved, const std::vector<SavedQuery>& wanted) {
  std::map<std::string_view, std::vector<size_t>> by_name;
  std::map<decltype(ends_of({})), std::vector<size_t>> by_ends;
  for (size_t s = 0; s < saved.size(); ++s) {
    const QueryIdentity& identity = saved[s].identity;
    if (!identity.name.empty()) by_name[identity.name].push_back(s);
    by_ends[ends_of(identity)].push_back(s);
  }
  std::vector<Candidate> candidates;
  for (size_t w = 0; w < wanted.size(); ++w) {
    std::vector<size_t> related;
    std::ranges::set_union(by_name[wanted[w].identity.name], by_ends[ends_of(wanted[w].identity)],
                           std::back_inserter(related));
    for (const size_t s : related) {
      if (const auto pair = candidate(saved[s], wanted[w])) candidates.push_back({s, w, pair->merit});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::merit);
  std::vector<const SavedQuery*> origins(wanted.size());
  std::vector<bool> taken(saved.size());
  for (const Candidate& pair : candidates) {
    if (origins[pair.wanted] || taken[pair.old]) continue;
    origins[pair.wanted] = &saved[pair.old];
    taken[pair.old] = true;
  }
  return origins;
}

class Planner {
 public:
  explicit Planner(Time now) : now_(now) {}

  void carry(const SavedQuery& old, const SavedQuery& wanted) {
    Migration::Query& query = migration.queries.emplace_back();
    const std::string& label = wanted.identity.label();
    for (const SavedElement& element : wanted.elements) {
      const auto source =
          std::ranges::find_if(old.elements, [&](const auto& each) { return continues(each, element); });
      const bool is_kept = source != old.elements.end();
      const bool rebuild = !is_kept && element.is_aggregate() &&
                           (element.role == Role::window_aggregate || !names_of(old, Role::window).empty());
      query.elements.push_back({is_kept ? &*source : nullptr, rebuild});
      migration.changes.push_back({is_kept   ? Change::keep
                                   : rebuild ? Change::rebuild
                                             : Change::start,
                                   label, element.describe()});
    }
    for (const SavedElement& element : old.elements) {
      if (std::ranges::count(query.elements, &element, &Migration::Element::source) > 0) continue;
      if (!element.is_removed()) migration.changes.push_back({Change::drop, label, element.describe()});
      if (element.role == Role::running_aggregate) set_aside(element, query.removed);
    }
  }

  void start(const SavedQuery& wanted, Change::Verb verb) {
    migration.queries.push_back({std::vector<Migration::Element>(wanted.elements.size()), {}});
    note(wanted, verb);
  }

  void remove(const SavedQuery& old) {
    if (!old.is_removed()) note(old, Change::drop);
    set_aside(old, migration.removed);
  }

  Migration migration;

 private:
  void note(const SavedQuery& query, Change::Verb verb) {
    for (const SavedElement& element : query.elements) {
      if (!element.is_removed()) migration.changes.push_back({verb, query.identity.label(), element.describe()});
    }
  }

  template <class Saved>
  void set_aside(Saved saved, std::vector<Saved>& removed) const {
    saved.removed_at = std::min(saved.removed_at, now_);
    removed.push_back(std::move(saved));
  }

  Time now_;
};

}  // namespace

std::string SavedElement::describe() const {
  if (role == window || role == pattern) return (role == window ? "window " : "pattern ") + name;
  if (role == table) return name;
  return grouping.empty() ? name : fmt::format("{} by {}", name, grouping);
}

std::string Change::describe() const {
  constexpr std::string_view verbs[] = {"keep", "rebuild", "start", "drop", "reset", "conflict"};
  return fmt::format("{:8} {}: {}{}{}", verbs[verb], query, element, reason.empty() ? "" : ": ", reason);
}

bool share_a_query(const Snapshot& saved, const std::vector<SavedQuery>& wanted) {
  const auto text = [](const QueryIdentity& each) { return std::tuple_cat(ends_of(each), std::tie(each.selection)); };
  std::set<decltype(text({}))> texts;
  for (const SavedQuery& query : wanted) texts.insert(text(query.identity));
  return std::ranges::any_of(saved.queries, [&](const SavedQuery& old) { return texts.contains(text(old.identity)); });
}

Migration plan_migration(const Snapshot& saved, const std::vector<SavedQuery>& wanted,
                         const std::vector<std::string>& resets) {
  Planner planner(saved.now);
  std::vector<const SavedQuery*> origins = match(saved.queries, wanted);
  std::vector<std::vector<Change>> all_losses(wanted.size());
  std::set<std::string> conflicted;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (origins[i]) all_losses[i] = conflicts(*origins[i], wanted[i]);
    if (!all_losses[i].empty()) conflicted.insert(wanted[i].identity.label());
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::vector<Change>& losses = all_losses[i];
    const std::string& label = wanted[i].identity.label();
    // Several unnamed queries may share a label. If some need a reset, it is meant for those.
    if (std::ranges::count(resets, label) > 0 && !(losses.empty() && conflicted.contains(label))) {
      planner.start(wanted[i], Change::reset);
      if (!losses.empty()) origins[i] = nullptr;  // set aside, so that undoing the edit finds it
    } else if (!losses.empty()) {
      planner.migration.queries.emplace_back();
      for (const Change& loss : losses) planner.migration.changes.emplace_back(loss).position = i;
    } else if (origins[i] && incompatibility(*origins[i], wanted[i]).empty()) {
      planner.carry(*origins[i], wanted[i]);
    } else {
      planner.start(wanted[i], Change::start);
      origins[i] = nullptr;
    }
  }
  const std::set<const SavedQuery*> continued(origins.begin(), origins.end());
  for (const SavedQuery& old : saved.queries) {
    if (!continued.contains(&old)) planner.remove(old);
  }
  return std::move(planner.migration);
}

}  // namespace catena::state
