#include "core/engine/key_table.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "core/support/binary.hpp"
#include "core/support/random.hpp"

namespace catena::engine {
namespace {

constexpr size_t lookahead = 64;
constexpr size_t buckets_that_fit_in_cache = size_t{1} << 16;

uint64_t process_seed() {
  static const uint64_t seed = random_number();
  return seed;
}

template <class T>
std::string_view encode_key(T value, Arena& arena) {
  if constexpr (std::same_as<T, std::string_view>) {
    return value;
  } else if constexpr (std::same_as<T, Value>) {
    return encode(value, arena);
  } else {
    auto& word = arena.allocate<int64_t>(1)[0];
    if constexpr (std::floating_point<T>) {
      word = std::bit_cast<int64_t>(std::isnan(value) ? double{NAN} : value + 0.0);  // one NaN and one zero
    } else {
      word = value;
    }
    return {reinterpret_cast<const char*>(&word), sizeof word};
  }
}

bool is_own_key(const Column& column) { return column.type == Type::string && !column.nulls; }

const std::string_view* encode_column(const Column& column, size_t size, Arena& arena) {
  constexpr std::string_view null_key = "\xFF";  // no valid text, number or object is this
  if (is_own_key(column)) return column.as<std::string_view>();
  return with_type(column.type, [&]<class T>(T) {
    return tabulate(size, arena, [&](size_t row) {
      return column.is_null(row) ? null_key : encode_key(column.as<T>()[row], arena);
    });
  });
}

[[gnu::noinline]] const std::string_view* encode_columns(std::span<const Column> columns, size_t size, Arena& arena) {
  const std::string_view* keys = encode_column(columns.back(), size, arena);
  for (size_t i = columns.size() - 1; i-- > 0;) {
    const std::string_view* before = encode_column(columns[i], size, arena);
    keys = tabulate(size, arena, [&](size_t row) { return join_keys(before[row], keys[row], arena); });
  }
  return keys;
}

}  // namespace

KeyTable::KeyTable() : seed_(process_seed()), buckets_(8) {}

KeyTable::~KeyTable() {
  for (StoredText& key : keys_) key.release();
}

[[gnu::flatten]] inline uint32_t KeyTable::hash(std::string_view key) const {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(key.data(), key.size(), seed_));
}

inline Slot KeyTable::find_or_add(std::string_view key, uint32_t hash) {
  const size_t mask = buckets_.size() - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    Bucket& bucket = buckets_[i];
    if (bucket.slot == vacant) return (bucket = {hash, add(key)}).slot;
    if (bucket.hash == hash && keys_[bucket.slot].holds(key)) return bucket.slot;
  }
}

void KeyTable::assign(std::span<const std::string_view> keys, Slot* slots) {
  if (keys.size() != 1) return assign_together(keys, slots);
  if (size() >= room_) enlarge();
  *slots = find_or_add(keys[0], hash(keys[0]));
}

void KeyTable::assign_together(std::span<const std::string_view> keys, Slot* slots) {
  uint32_t hashes[lookahead];
  for (size_t start = 0; start < keys.size(); start += lookahead) {
    const size_t count = std::min(lookahead, keys.size() - start);
    while (size() + count > room_) enlarge();
    const size_t mask = buckets_.size() - 1;
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = hash(keys[start + i]);
      __builtin_prefetch(&buckets_[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count && buckets_.size() > buckets_that_fit_in_cache; ++i) {
      const Slot slot = buckets_[hashes[i] & mask].slot;
      __builtin_prefetch(keys_.data() + (slot == vacant ? 0 : slot));
    }
    for (size_t i = 0; i < count; ++i) slots[start + i] = find_or_add(keys[start + i], hashes[i]);
  }
}

Slot KeyTable::add(std::string_view key) {
  if (free_.empty()) {
    keys_.emplace_back(key);
    used_.push_back(true);
    return static_cast<Slot>(keys_.size() - 1);
  }
  const Slot slot = free_.back();
  free_.pop_back();
  keys_[slot] = StoredText(key);
  used_[slot] = true;
  return slot;
}

void KeyTable::remove(Slot slot) {
  const size_t mask = buckets_.size() - 1;
  size_t gap = hash(key(slot)) & mask;
  while (buckets_[gap].slot != slot) gap = (gap + 1) & mask;
  // Close the gap, or a search for a later key of this run would stop at it.
  for (size_t i = (gap + 1) & mask; buckets_[i].slot != vacant; i = (i + 1) & mask) {
    if (((i - buckets_[i].hash) & mask) >= ((i - gap) & mask)) buckets_[std::exchange(gap, i)] = buckets_[i];
  }
  buckets_[gap] = {};
  keys_[slot].release();
  used_[slot] = false;
  free_.push_back(slot);
}

void KeyTable::enlarge() {
  const std::vector<Bucket> old = std::exchange(buckets_, std::vector<Bucket>(2 * buckets_.size()));
  // A small table is kept sparse, since there a mispredicted probe costs more than the memory.
  room_ = buckets_.size() / (buckets_.size() < buckets_that_fit_in_cache ? 8 : 2);
  const size_t mask = buckets_.size() - 1;
  for (const Bucket& bucket : old) {
    if (bucket.slot == vacant) continue;
    size_t i = bucket.hash & mask;
    while (buckets_[i].slot != vacant) i = (i + 1) & mask;
    buckets_[i] = bucket;
  }
}

std::span<const std::string_view> encode_keys(std::span<const Column> columns, size_t size, Arena& arena) {
  const bool is_plain = columns.size() == 1 && is_own_key(columns[0]);
  return {is_plain ? columns[0].as<std::string_view>() : encode_columns(columns, size, arena), size};
}

size_t owner_of(std::string_view key, size_t count) {
  return XXH3_64bits(key.data(), key.size()) % key_groups * count / key_groups;
}

std::string_view join_keys(std::string_view first, std::string_view second, Arena& arena) {
  char* const start = arena.allocate<char>(longest_count + first.size() + second.size()).data();
  return {start, std::ranges::copy(second, std::ranges::copy(first, write_count(first.size(), start)).out).out};
}

std::string_view first_key(std::string_view joined) { return Decoder(joined).read<std::string_view>(); }

}  // namespace catena::engine
