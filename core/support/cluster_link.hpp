// What a cluster needs of Kafka. The executable links no client, so the Kafka plug-in provides it. The two are built
// together, and this is no part of the SDK.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <catena/value.hpp>

namespace catena::cluster {

/// Thrown by a call that was waiting for Kafka when the link was told to give up.
class Abandoned : public Error {
  using Error::Error;
};

struct Topic {
  using Settings = std::map<std::string, std::string>;

  std::string name;
  int32_t partitions = 1;
  /// It is created with both. One that exists must have the first.
  Settings needed = {}, preferred = {};
};

/// Where the link keeps a copy of the input's offsets. It is compacted, and has one partition.
inline std::string offsets_topic(std::string_view cluster) { return fmt::format("catena.{}.offsets", cluster); }

struct Record {
  int32_t partition = 0;
  std::string_view key;
  std::string_view value;  // with no data for a tombstone
  int64_t offset = -1;
};
using RecordReader = std::function<void(const Record&)>;

/// Where a partition is to be read from.
struct Bookmark {
  int32_t partition = 0;
  int64_t offset = -1;  // its start
  std::string note = {};
};
using Bookmarks = std::vector<Bookmark>;

/// Reads what has been committed to one topic, in a group of that name. It leaves the group when it is destroyed.
class Member {
 public:
  /// These are called inside poll().
  struct Listener {
    /// Given what the group has committed, and may move those bookmarks.
    std::function<void(Bookmarks&)> on_assign;
    std::function<void()> on_revoke;
    RecordReader on_record;
  };

  virtual ~Member() = default;
  /// Returns whether there was a record.
  virtual bool poll(int wait_ms) = 0;
  virtual void pause(bool is_paused) = 0;
  /// Outside any transaction, and with no promise.
  virtual void commit(const Bookmarks& bookmarks) = 0;
  /// Starts again, as a new member.
  virtual void rejoin() = 0;
};

/// Gathers records and offsets, and commits all or none. It is then empty again.
class Transaction {
 public:
  enum Outcome {
    committed,
    fenced,  // nothing was committed, because some of its input had gone to another process
    unknown,
  };

  virtual ~Transaction() = default;
  /// The record is copied. Once it is committed, its offset is in `*offset`.
  virtual void write(const std::string& topic, const Record& record, int64_t* offset = nullptr) = 0;
  virtual void consume(Member& member, const Bookmarks& bookmarks) = 0;
  /// For each position that a carried transport (its `self`) submits, in order. Returns false if it will read that
  /// batch again.
  virtual bool consume(void* transport, std::string_view position) = 0;
  /// Keeps trying through an outage.
  virtual Outcome commit() = 0;
};

struct Standing {
  std::string owner;  // empty for none
  /// Offsets, less the mark that ends the last transaction.
  int64_t lag = 0;
};

/// Calls that need Kafka wait for it. They throw an Error if it refuses.
class Link {
 public:
  virtual ~Link() = default;

  /// Whether that instance of a transport has its offsets and its output committed by these transactions.
  virtual bool carries(const catena_context* transport) const = 0;
  virtual Transaction& intake() = 0;
  /// It also holds all that has been delivered to the carried transports.
  virtual Transaction& work() = 0;

  /// 0 if there is no such topic.
  virtual int32_t count_partitions(const std::string& topic) = 0;
  virtual void create_or_check(const Topic& topic) = 0;
  /// Reads all that was committed before the call, from the bookmarks on.
  virtual void read(const std::string& topic, const Bookmarks& from, const RecordReader& reader) = 0;
  /// Asks for the records before the bookmarks to be deleted, and does not wait.
  virtual void trim(const std::string& topic, const Bookmarks& before) = 0;
  virtual std::unique_ptr<Member> join(const std::string& topic, Member::Listener listener) = 0;
  /// By partition.
  virtual std::vector<Standing> standings(const std::string& topic) = 0;
};

struct LinkRequest {
  std::string cluster;
  /// Every manager's plug-in and instance. The first that is Kafka's is the cluster's.
  std::vector<std::pair<const catena_plugin*, void*>> managers;
  std::function<bool()> gives_up;
};

/// Exported as `catena_cluster_link`. Connects to nothing. Returns nullptr if no manager is Kafka's.
using MakeLink = Link*(const LinkRequest& request);

}  // namespace catena::cluster
