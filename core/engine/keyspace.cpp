#include "core/engine/keyspace.hpp"

#include "core/support/arena.hpp"

namespace catena::engine {
namespace {

constexpr size_t fewest_keys_worth_a_sweep = 4096, keys_that_fit_in_cache = 4096;

}  // namespace

Keyspace::Keyspace(bool has_keys, bool has_joined_keys)
    : has_keys_(has_keys), has_joined_keys_(has_joined_keys), next_sweep_(fewest_keys_worth_a_sweep) {
  const std::string_view only_key = "";
  Slot slot = 0;
  if (!has_keys) table_.assign({&only_key, 1}, &slot);
}

const Slot* Keyspace::assign(std::span<const std::string_view> keys, Arena& arena) {
  Slot* const slots = arena.allocate<Slot>(keys.size()).data();
  const size_t limit_before = table_.slot_limit();
  table_.assign(keys, slots);
  if (table_.slot_limit() > limit_before) {
    for (SlotUser* user : users_) user->grow(table_.slot_limit());
  }
  // A lone event has no others with whose cache misses its own could overlap.
  if (keys.size() == 1 && limit_before > keys_that_fit_in_cache) {
    for (const SlotUser* user : users_) user->prefetch(*slots);
  }
  return slots;
}

void Keyspace::sweep() {
  for (Slot slot = 0; slot < table_.slot_limit(); ++slot) {
    if (!table_.is_used(slot)) continue;
    if (!std::ranges::all_of(users_, [&](SlotUser* user) { return user->settle(slot), user->is_empty(slot); }))
      continue;
    clear(slot);
    table_.remove(slot);
  }
  next_sweep_ = std::max({fewest_keys_worth_a_sweep, 2 * table_.size(), table_.slot_limit() / 2});
}

void Element::save(state::SavedElement& saved, KeyShare share) {
  Buffer keys, states;
  Encoder key_archive(keys), state_archive(states);
  const KeyTable& table = keys_.table();
  for (Slot slot = 0; slot < table.slot_limit(); ++slot) {
    if (!table.is_used(slot) || !has_state(slot) || !keys_.is_in(share, slot)) continue;
    key_archive(table.key(slot));
    persist(slot, state_archive);
    ++saved.key_count;
  }
  saved.keys = Blob(std::move(keys));
  saved.states = Blob(std::move(states));
}

void Element::load(const state::SavedElement& saved) {
  prepare_to_load(saved);
  Decoder keys(saved.keys.view()), states(saved.states.view());
  OwnedArena arena;
  for (size_t left = saved.key_count; left > 0; arena.clear()) {
    const size_t count = std::min<size_t>(left, 1024);
    const Slot* slots =
        keys_.assign({tabulate(count, arena, [&](size_t) { return keys.read<std::string_view>(); }), count}, arena);
    for (size_t i = 0; i < count; ++i) persist(slots[i], states);
    left -= count;
  }
  if (!keys.done() || !states.done()) Decoder::malformed();
}

}  // namespace catena::engine
