// A list that only grows, and whose items can be found by name without a search.
#pragma once

#include "core/support/text.hpp"

namespace catena::query {

template <class T>
class Named : std::vector<T> {
  using Items = std::vector<T>;

 public:
  using Items::at, Items::back, Items::begin, Items::empty, Items::end, Items::size, Items::operator[];

  /// A name that is taken stays with the item that had it first.
  void add_name(std::string name, size_t number) { numbers_.try_emplace(std::move(name), number); }
  T& add(std::string name, T item) {
    add_name(std::move(name), size());
    return Items::emplace_back(std::move(item));
  }

  std::optional<size_t> find(std::string_view name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  TextMap<size_t> numbers_;
};

}  // namespace catena::query
