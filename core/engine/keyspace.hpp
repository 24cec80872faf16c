// The keys of one partition or `group by`, and the elements that keep state for each of them.
#pragma once

#include "core/engine/key_table.hpp"
#include "core/state/snapshot.hpp"

namespace catena::engine {

/// Something with one piece of state per slot.
class SlotUser {
 public:
  SlotUser() = default;
  SlotUser(const SlotUser&) = delete;
  virtual ~SlotUser() = default;

  virtual void grow(size_t slot_limit) = 0;
  virtual void prefetch(Slot /*slot*/) const {}
  /// Before a sweep: drops what can no longer matter.
  virtual void settle(Slot /*slot*/) {}
  /// True if the slot would behave from now on like a new one.
  virtual bool is_empty(Slot slot) const = 0;
  virtual void clear(Slot slot) = 0;
};

/// The keys of one owner among several.
struct KeyShare {
  size_t number = 0, count = 1;
};

class Keyspace {
 public:
  /// Without keys there is just slot 0, for good.
  explicit Keyspace(bool has_keys, bool has_joined_keys = false);

  bool has_keys() const { return has_keys_; }
  const KeyTable& table() const { return table_; }
  /// A key of several parts goes with its first.
  bool is_in(KeyShare share, Slot slot) const {
    const std::string_view key = table_.key(slot);
    return share.count == 1 || owner_of(has_joined_keys_ ? first_key(key) : key, share.count) == share.number;
  }
  void enrol(SlotUser& user) { users_.push_back(&user); }
  const Slot* assign(std::span<const std::string_view> keys, Arena& arena);

  void clear(Slot slot) {
    for (SlotUser* user : users_) user->clear(slot);
  }

  /// Forgets the keys whose state is all empty, each time that their number has doubled. No batch may be in flight.
  void tidy() {
    if (table_.size() >= next_sweep_) sweep();
  }

 private:
  void sweep();

  bool has_keys_, has_joined_keys_;
  KeyTable table_;
  std::vector<SlotUser*> users_;
  size_t next_sweep_;
};

/// `State` has `bool is_empty() const`.
template <class State>
class SlotStates : public SlotUser {
 public:
  explicit SlotStates(Keyspace& keys) : states_(keys.table().slot_limit()) { keys.enrol(*this); }

  State& operator[](Slot slot) { return states_[slot]; }
  const State& operator[](Slot slot) const { return states_[slot]; }
  State* data() { return states_.data(); }

  void grow(size_t slot_limit) final { states_.resize(slot_limit); }
  void prefetch(Slot slot) const final { __builtin_prefetch(&states_[slot]); }
  bool is_empty(Slot slot) const final { return states_[slot].is_empty(); }
  void clear(Slot slot) final { states_[slot] = State(); }

 private:
  std::vector<State> states_;
};

/// A part of a query whose state is saved.
class Element {
 public:
  explicit Element(Keyspace& keys) : keys_(keys) {}
  Element(const Element&) = delete;
  virtual ~Element() = default;

  /// Fills in the keys and states of `saved`.
  void save(state::SavedElement& saved, KeyShare share);
  void load(const state::SavedElement& saved);

 protected:
  Keyspace& keys() const { return keys_; }

  virtual bool has_state(Slot slot) const = 0;
  virtual void persist(Slot slot, Encoder& archive) = 0;
  virtual void persist(Slot slot, Decoder& archive) = 0;
  virtual void prepare_to_load(const state::SavedElement& /*saved*/) {}

 private:
  Keyspace& keys_;
};

}  // namespace catena::engine
