// All that a run needs to go on from one point of its journal. docs/state-format.md gives the bytes.
#pragma once

#include "core/state/snapshot.hpp"

namespace catena::state {

inline constexpr uint32_t format_version = 1;

struct SavedApp {
  std::string name;
  std::string text;
  std::map<std::string, std::string> properties;  // those that the text uses
  Time removed_at = never;
  Snapshot snapshot;

  bool is_removed() const { return removed_at != never; }
  void persist(auto& archive) { archive(name, text, properties, removed_at, snapshot); }
};

/// Output that has not yet safely arrived: in `bytes`, or else a record of the chain's overflow log.
struct OutboxPiece {
  Blob bytes;
  uint64_t position = 0, size = 0;

  bool is_on_disk() const { return bytes.size() == 0; }
  void persist(auto& archive) { archive(bytes, position, size); }
};

/// A managed chain's share of the channels that start with its manager's prefix.
struct ChannelClaim {
  std::string prefix;
  std::vector<std::string> patterns;  // none for all that no other takes
  uint32_t rank = 0;                  // of its definition, in the order written

  void persist(auto& archive) { archive(prefix, patterns, rank); }
};

/// What the correlator knows of a chain.
struct ChainProfile {
  std::string id;
  std::string transport;      // the plug-in's name
  uint64_t options_hash = 0;  // of the transport
  uint64_t source = 0;        // of what it reads, or else its options: by this a renamed chain is known
  std::vector<std::string> channels;
  std::vector<ChannelClaim> claims = {};
  bool takes_responses = false, spools = false;

  void persist(auto& archive) {
    archive(id, transport, options_hash, source, channels, claims, takes_responses, spools);
  }
};

struct SavedChain {
  ChainProfile profile;
  Time removed_at = never;
  std::string position;
  uint64_t number = 0;  // names its folders
  std::vector<OutboxPiece> outbox;
  uint64_t next_serial = 0;  // of its outgoing messages

  void persist(auto& archive) { archive(profile, removed_at, position, number, outbox, next_serial); }
};

struct Checkpoint {
  bool is_final = true;  // the run ended in good order
  uint64_t journal_start = 0;
  uint64_t identity = 0;  // of the deployment
  std::vector<SavedApp> apps;
  std::vector<SavedChain> chains;

  void persist(auto& archive) { archive(is_final, journal_start, identity, apps, chains); }
};

/// Versioned and checksummed bytes. Loading throws an Error that starts with `name` and says what is wrong.
Buffer to_bytes(const Checkpoint& checkpoint);
Buffer to_bytes(const Snapshot& snapshot);
Checkpoint load_checkpoint(std::string_view bytes, std::string_view name);
Snapshot load_snapshot(std::string_view bytes, std::string_view name = "the snapshot");

}  // namespace catena::state
