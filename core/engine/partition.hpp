// The ways into a partition. Each gives rows their key's slot; the queries inside exist only once.
#pragma once

#include "core/engine/evaluate.hpp"

namespace catena::engine {

/// An event whose key is null, or that is in no range, enters no partition. One in several ranges enters each.
/// With `as_text`, keys are compared as text, because the partition's streams give them different types.
std::unique_ptr<Operator> make_router(Context& context, Keyspace& keys, const query::Partition::Key& key, bool as_text,
                                      Site site);

/// Sends a batch, which is one chunk, to every key seen so far, in key order. That makes the keys themselves state.
class Broadcaster final : public Operator, public Element, private SlotUser {
 public:
  Broadcaster(Context& context, Keyspace& keys) : Operator(context), Element(keys) { keys.enrol(*this); }

  void push(const Batch& batch) override;

 private:
  void grow(size_t /*slot_limit*/) override {}
  bool is_empty(Slot /*slot*/) const override { return false; }
  void clear(Slot /*slot*/) override {}
  bool has_state(Slot /*slot*/) const override { return true; }
  void persist(Slot /*slot*/, Encoder& /*archive*/) override {}
  void persist(Slot /*slot*/, Decoder& /*archive*/) override {}

  std::vector<Slot> in_key_order_;
};

}  // namespace catena::engine
