// One share of the key groups, on the node that owns it: a correlator whose checkpoint and journal are in Kafka.
#pragma once

#include "chains/cluster/parcels.hpp"
#include "chains/cluster/runs.hpp"
#include "chains/cluster/setup.hpp"
#include "chains/cluster/shelf.hpp"

namespace catena::cluster {

/// For one thread at a time. If a transaction that it has added to is not committed, it is of no more use.
class Shard {
 public:
  Shard(const Setup& setup, int32_t number);

  // First its partition of the state is loaded, and then it is opened.
  void load(const Record& record) { shelf_.load(record); }
  /// Returns what an edit did. Throws Mistakes if this node's apps cannot follow the saved ones.
  std::vector<state::Change> open(Time now);

  /// Of the shuffle.
  void receive(const Record& record);
  /// Forgets what it has received and not yet worked on.
  void rewind();
  bool is_due(Time now) const;
  /// Runs what it has received, and its timers. That writes nothing, so shards may work side by side.
  void work(Time now);
  /// Adds all that came of it to the transaction, and to the outboxes of the chains that the transaction carries.
  void hand_in(Transaction& transaction);

  /// Its place in the shuffle, with a note that tells this state from any other.
  Bookmark bookmark() const { return {number_, position_, note_}; }
  /// It stands as the commit with that note left it.
  void adopt(const std::string& note) { note_ = note; }
  /// Where to read the state from, given the note of the last commit.
  static int64_t start_of_state(std::string_view note);

 private:
  struct Lane {
    size_t app;
    const query::Stream* stream;
    std::string schema;  // as stored
  };

  void add_run(const Run& run);
  void add_events(const Run& run);
  void refit(const Lane* lane, const Run& run);
  void add_to_journal(std::string_view record) { Encoder{journal_}(record); }

  const Setup& setup_;
  const int32_t number_;
  Shelf shelf_;
  chains::Threads one_thread_{1};
  mutable chains::Correlator correlator_;
  TextMap<Lane> lanes_;  // by "app/name"

  ParcelReader parcels_;
  Buffer runs_, record_;
  std::vector<std::pair<std::string, std::string>> entries_;  // for chains
  int64_t position_ = 0, received_ = 0;

  Buffer journal_, checkpoint_;  // not yet handed in
  size_t checkpoint_size_ = 0, journal_size_ = 0;
  bool needs_checkpoint_ = false;
  std::string note_;
  uint64_t commits_ = random_number();
};

}  // namespace catena::cluster
