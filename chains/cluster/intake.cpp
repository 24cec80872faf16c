#include "chains/cluster/intake.hpp"

#include <xxhash.h>

#include "chains/cluster/parcels.hpp"

namespace catena::cluster {
namespace {

using chains::HostBatch;

constexpr size_t worth_a_commit = size_t{4} << 20, most_waiting = size_t{16} << 20;

uint64_t hash(std::string_view text, uint64_t seed = 0) { return XXH3_64bits_withSeed(text.data(), text.size(), seed); }

// Of a Kafka record, before any codec had it.
Value place_of(const Message& message) { return message.origin ? message.origin->metadata["kafka"] : Value(); }

bool have_one_source(Value a, Value b) { return a["partition"] == b["partition"] && a["topic"] == b["topic"]; }

}  // namespace

Intake::Intake(const Setup& setup)
    : setup_(setup),
      transaction_(setup.link.intake()),
      mapper_(setup.apps),
      router_(setup, [this](int32_t shard, std::string_view parcel) {
        send_parcel(transaction_, setup_.topics.shuffle, shard, setup_.sender, parcel);
      }) {}

void Intake::start() {
  thread_ = std::thread([this] { guard(setup_, [this] { run(); }); });
}

// What needs no key stays in order by going to one shard for each Kafka partition, and for each other source.
Buffer Intake::prepare(Batch& batch, std::string_view chain, const chains::HostOptions& options,
                       chains::Correlator& local) {
  Buffer content;
  const std::span<Message> all(batch.begin(), batch.end());
  Message* kept = all.data();
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    const Value place = place_of(*first);
    end =
        std::find_if_not(first, all.end(), [&](const Message& each) { return have_one_source(place_of(each), place); });
    batch.raw()->messages = reinterpret_cast<catena_message*>(&*first);
    batch.raw()->count = end - first;
    runs_.clear();
    Encoder out(runs_);
    options.sort == chains::HostOptions::passthrough ? local.add_to_record(runs_, batch, options)
                                                     : mapper_.convert(batch, options, out);
    Encoder{content}(place["partition"].is(Kind::integer) ? hash(place["topic"].text()) + place["partition"].integer()
                                                          : hash(chain, setup_.identity),
                     runs_.view());
    for (const Message& message : batch) *kept++ = message;
  }
  batch.raw()->messages = reinterpret_cast<catena_message*>(all.data());
  batch.raw()->count = kept - all.data();
  return content;
}

void Intake::forward(Buffer parcel, Batch batch, std::string_view chain) {
  const HostBatch& state = HostBatch::of(batch);
  const bool is_awaited = state.has_tags;
  Item item{std::string(chain), std::move(parcel)};
  if (setup_.chains.find(chain)->second.carried) {
    item.position = state.position;
  } else {
    item.batch = std::move(batch);
  }
  push(std::move(item), is_awaited);
}

void Intake::post(std::string_view chain, std::string_view entry) {
  Item item{std::string(chain), {}, true};
  item.content.append(entry);
  push(std::move(item), false);
}

void Intake::push(Item item, bool is_awaited) {
  const std::lock_guard lock(mutex_);
  if (has_ended_) return;
  waiting_bytes_ += item.content.size() + sizeof item;
  waiting_.push_back(std::move(item));
  ++given_;
  is_awaited_ |= is_awaited || waiting_bytes_ >= worth_a_commit;
  if (is_awaited_ || waiting_.size() == 1) has_work_.notify_one();
}

std::string_view Intake::obstacle() const {
  return waiting_bytes_ >= most_waiting || deadline_.has_passed() ? "Kafka is not taking it" : "";
}

bool Intake::flush() {
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  has_work_.notify_one();
  const uint64_t goal = given_;
  has_settled_.wait(lock, [&] { return settled_ >= goal || has_ended_; });
  return settled_ >= goal;
}

bool Intake::take(std::vector<Item>& items) {
  std::unique_lock lock(mutex_);
  has_work_.wait(lock, [&] { return !waiting_.empty() || is_finishing_; });
  has_work_.wait_until(lock, next_commit_, [&] { return is_awaited_ || is_finishing_; });
  next_commit_ = Clock::now() + commit_interval;
  items.swap(waiting_);
  waiting_bytes_ = 0;
  is_awaited_ = false;
  return !items.empty();
}

void Intake::run() {
  std::vector<Item> items;
  std::exception_ptr failure;
  try {
    while (take(items)) {
      const size_t count = items.size();
      deadline_.set(std::chrono::seconds(2));
      while (!items.empty()) commit(items);
      deadline_.lift();
      const std::lock_guard lock(mutex_);
      settled_ += count;
      has_settled_.notify_all();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  std::unique_lock lock(mutex_);
  has_ended_ = true;
  has_settled_.notify_all();
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(items));
  lock.unlock();
  for (Item& item : items) settle(item, false);
  if (failure) std::rethrow_exception(failure);
}

// Leaves the items that must be sent again. Kafka's own are read again instead.
void Intake::commit(std::vector<Item>& items) {
  for (const Item& item : items) {
    if (item.position.empty() || transaction_.consume(setup_.chains.find(item.chain)->second.carried, item.position))
      route(item);
  }
  router_.flush();
  const Transaction::Outcome outcome = transaction_.commit();
  std::erase_if(items, [&](Item& item) {
    const bool can_be_told = item.batch && HostBatch::of(item.batch).has_tags;
    const bool is_over = outcome == Transaction::committed || (outcome == Transaction::unknown && can_be_told);
    if (is_over) settle(item, outcome == Transaction::committed);
    return is_over || !item.position.empty();
  });
}

void Intake::route(const Item& item) {
  if (item.is_entry) {
    return router_.add(hash(item.chain, setup_.identity) % setup_.shards(),
                       {.sort = Run::entry, .target = item.chain, .content = item.content.view()});
  }
  for (Decoder in(item.content.view()); !in.done();) {
    const auto affinity = in.read<uint64_t>();
    router_.route(in.read<std::string_view>(), affinity);
  }
}

void Intake::settle(Item& item, bool is_safe) {
  if (!item.batch) return;
  HostBatch& state = HostBatch::of(item.batch.detach());
  if (is_safe && !state.position.empty()) setup_.runtime.sequencer->note_forwarded(state, item.chain);
  has_lost_ |= !is_safe && !state.has_tags && (state.position.empty() || !setup_.runtime.folder);
  state.settle(is_safe);
}

bool Intake::finish() {
  std::unique_lock lock(mutex_);
  is_finishing_ = true;
  has_work_.notify_one();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
  return !has_lost_;
}

}  // namespace catena::cluster
