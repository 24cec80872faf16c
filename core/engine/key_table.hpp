// Gives each key a small number, its slot. A key costs one 8-byte bucket and one StoredText.
// Open addressing, looked up a batch at a time so that the cache misses of different keys overlap.
#pragma once

#include <vector>

#include "core/engine/batch.hpp"
#include "core/engine/stored_text.hpp"

namespace catena::engine {

class KeyTable {
 public:
  KeyTable();
  KeyTable(const KeyTable&) = delete;
  ~KeyTable();

  /// Finds or adds each key.
  void assign(std::span<const std::string_view> keys, Slot* slots);
  void remove(Slot slot);

  size_t size() const { return keys_.size() - free_.size(); }
  /// Every slot is below this.
  size_t slot_limit() const { return keys_.size(); }
  bool is_used(Slot slot) const { return used_[slot]; }
  /// Valid until the table changes.
  std::string_view key(Slot slot) const { return keys_[slot].view(); }

 private:
  static constexpr Slot vacant = UINT32_MAX;
  struct Bucket {
    uint32_t hash = 0;
    Slot slot = vacant;
  };

  uint32_t hash(std::string_view key) const;
  [[gnu::noinline]] void assign_together(std::span<const std::string_view> keys, Slot* slots);
  Slot find_or_add(std::string_view key, uint32_t hash);
  Slot add(std::string_view key);
  void enlarge();

  uint64_t seed_;  // secret, so that senders cannot choose keys that collide
  std::vector<Bucket> buckets_;
  size_t room_ = 1;  // for keys
  std::vector<StoredText> keys_;
  std::vector<bool> used_;
  std::vector<Slot> free_;
};

/// One string of bytes for each row, equal exactly when the rows' values are. Nulls are equal to each other.
/// These bytes are saved with state, so they must never change.
std::span<const std::string_view> encode_keys(std::span<const Column> columns, size_t size, Arena& arena);

/// Threads share keys out by these groups.
inline constexpr size_t key_groups = 128;
/// Which of `count` owners has the key's group.
size_t owner_of(std::string_view key, size_t count);

/// A key made of two.
std::string_view join_keys(std::string_view first, std::string_view second, Arena& arena);
std::string_view first_key(std::string_view joined);

}  // namespace catena::engine
