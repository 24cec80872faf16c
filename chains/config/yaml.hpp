// YAML as Catena's own tree, in which every node knows its place and every scalar is text.
#pragma once

#include "core/support/placeholders.hpp"

namespace catena::chains {

struct Node {
  enum Form { null, scalar, list, map } form = null;
  struct Entry;

  Span at;
  std::string text;
  std::vector<Node> items;
  std::vector<Entry> entries;

  const Entry* find(std::string_view key) const;
  /// The value under `key`, or a null node.
  const Node& operator[](std::string_view key) const;

  // These throw Mistakes, about `what`, for a node of another form. Null counts as an empty map or list.
  const std::string& as_text(std::string_view what) const;
  const std::vector<Entry>& as_map(std::string_view what) const;
  /// One scalar counts as a list of one.
  std::span<const Node> as_list(std::string_view what) const;

  /// Adds or replaces an entry of a map, or of a null node.
  void set(const Node& key, const Node& value);
  /// Fills in the placeholders of every scalar, keys included.
  void substitute(char sigil, const Lookup& lookup);
  bool mentions(std::string_view part) const;
  /// The same for equal content, whatever the layout or the order of keys.
  std::string canonical() const;
  /// The result points into this node.
  Value to_value(Arena& arena) const;
  /// The scalar that a text from to_value() points into, or nullptr.
  const Node* locate(Value text) const;
};

struct Node::Entry {
  Node key, value;

  const std::string& name() const { return key.text; }
};

/// Throws Mistakes for bad YAML, a repeated key, or a second document.
Node parse_yaml(const SourcePtr& source);

}  // namespace catena::chains
