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

/// What the correlator knows of a chain.
struct ChainProfile {
  std::string id;
  std::string transport;      // the plug-in's name
  uint64_t options_hash = 0;  // of the transport
  uint64_t source = 0;        // of what it reads, or else its options: by this a renamed chain is known
  std::vector<std::string> channels;

  void persist(auto& archive) { archive(id, transport, options_hash, source, channels); }
};

struct SavedChain {
  ChainProfile profile;
  Time removed_at = never;
  std::string position;
  uint64_t number = 0;  // names its folders
  std::vector<OutboxPiece> outbox;

  void persist(auto& archive) { archive(profile, removed_at, position, number, outbox); }
};

struct Checkpoint {
  bool is_final = true;  // the run ended in good order
  uint64_t journal_start = 0;
  std::vector<SavedApp> apps;
  std::vector<SavedChain> chains;

  void persist(auto& archive) { archive(is_final, journal_start, apps, chains); }
};

/// Versioned and checksummed bytes. Loading throws an Error that starts with `name` and says what is wrong.
Buffer to_bytes(const Checkpoint& checkpoint);
Buffer to_bytes(const Snapshot& snapshot);
Checkpoint load_checkpoint(std::string_view bytes, std::string_view name);
Snapshot load_snapshot(std::string_view bytes, std::string_view name = "the snapshot");

}  // namespace catena::state
