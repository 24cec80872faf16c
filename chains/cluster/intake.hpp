// Writes what a node takes in to the shuffle, in one transaction with the offsets that it was read from.
#pragma once

#include "chains/cluster/router.hpp"
#include "chains/correlator/event_map.hpp"
#include "core/support/deadline.hpp"

namespace catena::cluster {

class Intake final : public chains::Forwarder {
 public:
  explicit Intake(const Setup& setup);
  ~Intake() { finish(); }

  void start();
  /// Returns once all is in Kafka, or the link has given up. Returns whether nothing was lost.
  bool finish();

  Buffer prepare(Batch& batch, std::string_view chain, const chains::HostOptions& options,
                 chains::Correlator& local) override;
  void forward(Buffer parcel, Batch batch, std::string_view chain) override;
  void post(std::string_view chain, std::string_view entry) override;
  bool flush() override;
  std::string_view obstacle() const override;

 private:
  struct Item {
    std::string chain;
    /// Pairs of an affinity and the runs of a journal record; or for post(), an entry.
    Buffer content;
    bool is_entry = false;
    std::string position = {};  // if Kafka's transactions cover its chain
    Batch batch = {};           // if its source must hear of it
  };

  void push(Item item, bool is_awaited);
  void run();
  bool take(std::vector<Item>& items);
  void commit(std::vector<Item>& items);
  void route(const Item& item);
  void settle(Item& item, bool is_safe);

  const Setup& setup_;
  Transaction& transaction_;
  chains::EventMapper mapper_;
  Router router_;
  Buffer runs_;

  std::mutex mutex_;
  std::condition_variable has_work_, has_settled_;
  std::vector<Item> waiting_;
  std::atomic<size_t> waiting_bytes_ = 0;
  uint64_t given_ = 0, settled_ = 0;
  bool is_awaited_ = false, is_finishing_ = false, has_ended_ = false, has_lost_ = false;
  Clock::time_point next_commit_;
  Deadline deadline_;  // of the commit that is under way
  std::thread thread_;
};

}  // namespace catena::cluster
