#include "transports/kafka/transaction.hpp"

#include "core/support/text.hpp"
#include "transports/kafka/manager.hpp"
#include "transports/kafka/offset_copies.hpp"
#include "transports/kafka/topic_member.hpp"

namespace catena::kafka {
namespace {

// A transaction gets its timeout once more for each such weight, or a large state could never be committed.
constexpr size_t weight_for_a_timeout = size_t{64} << 20, weight_of_a_record = 100;

bool has_code(const Failure& failure, std::initializer_list<rd_kafka_resp_err_t> codes) {
  return is_among(rd_kafka_error_code(failure.get()), codes);
}

void throw_if_lasting(const Failure& failure) {
  if (has_code(failure, {RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                         RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED, RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
                         RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT, RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE}))
    throw Error("Kafka refuses the cluster's transactions: {}", rd_kafka_error_string(failure.get()));
}

List offsets_in(const Positions& positions) {
  List list = new_list();
  for (const auto& [topic, partitions] : positions.topics) {
    for (const auto& [partition, reached] : partitions) add_offset(list, topic.c_str(), partition, reached.next_offset);
  }
  return list;
}

}  // namespace

Transaction::Transaction(Context context, Settings settings, std::function<bool()> gives_up)
    : Writer(context), settings_(std::move(settings)), gives_up_(std::move(gives_up)) {
  expects_fencing_ = true;
}

void Transaction::hold(Batch& batch, const TopicChain& chain) {
  const std::lock_guard lock(holding_);
  held_.push_back(batch);
  for (const Message& message : batch) {
    try {
      items_.push_back({record_for(message, chain, batch.arena()), &message, &chain});
      weight_ += items_.back().record.value.size() + weight_of_a_record;
    } catch (const Error& error) {
      chain.context.dead_letter(message, error.what());
    }
  }
}

void Transaction::write(const std::string& topic, const cluster::Record& record, int64_t* offset) {
  const std::lock_guard lock(holding_);
  const std::string_view value = record.value.empty() ? record.value : arena_.copy(record.value);
  if (offset) offsets_wanted_[items_.size()] = offset;
  items_.push_back({{arena_.copy(std::string_view(topic)), record.partition, arena_.copy(record.key), value}});
  weight_ += value.size();
}

void Transaction::consume(cluster::Member& member, const cluster::Bookmarks& bookmarks) {
  const auto& reader = static_cast<const TopicMember&>(member);
  offsets_.push_back({&reader, list_of(reader.topic, bookmarks)});
}

bool Transaction::consume(void* transport, std::string_view position) {
  Consumer& consumer = *static_cast<detail::Instance<Chain>*>(transport)->plugin.consumer;
  if (!consumer.is_spoiled()) return positions_[&consumer] = position, true;
  consumer.note_safe(position);
  return false;
}

Transaction::Outcome Transaction::commit() {
  for (const auto& [consumer, position] : positions_) {
    const auto positions = Decoder(position).read<Positions>();
    offsets_.push_back({consumer, offsets_in(positions)});
    copy_offsets(positions, context_.cluster(), *this);
  }
  const std::lock_guard lock(holding_);
  const Outcome outcome = items_.empty() && offsets_.empty() ? committed : keep_trying();
  for (const auto& [consumer, position] : std::exchange(positions_, {})) {
    if (outcome != committed) consumer->spoil();
    consumer->note_safe(position);
  }
  held_.clear(), items_.clear(), offsets_.clear(), offsets_wanted_.clear(), arena_.clear();
  weight_ = 0;
  return outcome;
}

Transaction::Outcome Transaction::keep_trying() {
  try {
    for (Backoff backoff;; std::this_thread::sleep_for(std::min(backoff.next(), std::chrono::milliseconds(500)))) {
      begin();
      const auto started = std::chrono::steady_clock::now();
      const std::optional<Outcome> outcome = attempt();
      // A slow broker or a quota would otherwise fail the same load for ever.
      const int64_t took = (std::chrono::steady_clock::now() - started) / std::chrono::milliseconds(1);
      if (!outcome && took >= timeout_ms_ / 2) slowness_ = std::min(2 * slowness_, 128);
      if (outcome && took < timeout_ms_ / 8) slowness_ = std::max(slowness_ / 2, 1);
      if (outcome) return *outcome;
      try_suspects_alone();
    }
  } catch (...) {
    disconnect();  // since it still points at the records
    throw;
  }
}

// Returns nothing if the transaction was rolled back, and may succeed next time.
std::optional<Transaction::Outcome> Transaction::attempt() {
  send(items_);
  Failure failure;
  for (size_t i = 0; i < offsets_.size() && !failure; ++i) {
    failure.reset(rd_kafka_send_offsets_to_transaction(
        handle(), offsets_[i].list.get(), offsets_[i].reader->membership().get(), static_cast<int>(timeout_ms_)));
  }
  const bool has_tried_to_commit = !failure;
  if (!failure) failure = resume_until_done(rd_kafka_commit_transaction);
  if (!failure) return trouble_.mend("committing to Kafka again"), committed;

  throw_if_lasting(failure);
  context_.log(CATENA_DEBUG, "a transaction failed: {}", rd_kafka_error_string(failure.get()));
  // Its id is its own, so it is fenced only when Kafka has aborted it for taking too long.
  const bool may_have_committed = has_tried_to_commit && rd_kafka_error_is_fatal(failure.get()) != 0 &&
                                  !has_code(failure, {RD_KAFKA_RESP_ERR__FENCED});
  roll_back();
  if (may_have_committed) return unknown;
  if (has_code(failure, {RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION, RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID,
                         RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID}))
    return fenced;
  if (suspects_.empty())
    trouble_.report("commit",
                    fmt::format("cannot commit, and will keep trying: {}", rd_kafka_error_string(failure.get())));
  return std::nullopt;
}

template <class Call>
Failure Transaction::resume_until_done(Call call) {
  while (true) {
    Failure failure(call(handle(), 1000));
    if (!failure || rd_kafka_error_is_retriable(failure.get()) == 0) return failure;
    rd_kafka_poll(handle(), 10);
    if (gives_up_()) throw cluster::Abandoned("Kafka did not commit in time");
  }
}

// A new handle first ends whatever the last one left open.
void Transaction::begin() {
  constexpr int64_t longest_that_kafka_allows = 900'000;
  const int64_t usual = parse_number<int64_t>(settings_.get("transaction.timeout.ms")).value();
  const int64_t timeout = std::min(usual * slowness_ * static_cast<int64_t>(1 + weight_ / weight_for_a_timeout),
                                   std::max(usual, longest_that_kafka_allows));
  is_ready_ &= std::exchange(timeout_ms_, timeout) == timeout;
  for (Failure failure;; is_ready_ = false) {
    if (gives_up_()) throw cluster::Abandoned("Kafka did not commit in time");
    if (!std::exchange(is_ready_, true)) {
      connect(settings_.with({{"transaction.timeout.ms", std::to_string(timeout)}}));
      failure = resume_until_done(rd_kafka_init_transactions);
    }
    if (!failure) check_topics(), failure.reset(rd_kafka_begin_transaction(handle()));
    if (!failure) return;
    throw_if_lasting(failure);
    trouble_.report("begin", fmt::format("cannot begin a transaction: {}", rd_kafka_error_string(failure.get())));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

// librdkafka would wait for a missing topic for longer than a transaction lasts.
void Transaction::check_topics() {
  std::map<std::string_view, std::string> faults;
  std::string_view sound;
  for (Item& item : items_) {
    const std::string_view topic = item.record.topic;
    if (!item.message || item.is_refused || (topic == sound && !sound.empty())) continue;
    const auto [fault, is_new] = faults.try_emplace(topic);
    if (is_new && !known_topics_.contains(topic)) fault->second = fault_of(topic);
    if (!fault->second.empty()) {
      refuse(item, fault->second);
      continue;
    }
    if (is_new) known_topics_.emplace(topic);
    sound = topic;
  }
}

// Asking creates the topic, if the broker does that. It may then be unknown for a moment more.
std::string Transaction::fault_of(std::string_view topic) {
  constexpr int most_refusals = 30;
  int& refusals = refusals_[std::string(topic)];
  for (; !gives_up_(); rd_kafka_poll(handle(), 100)) {
    const rd_kafka_metadata_t* raw = nullptr;
    if (rd_kafka_metadata(handle(), 0, topic_named(topic), &raw, request_ms) != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const rd_kafka_resp_err_t error = Metadata(raw)->topics[0].err;
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return refusals_.erase(std::string(topic)), "";
    if (blames_the_topic(error) && (refusals = std::min(refusals + 1, most_refusals)) == most_refusals)
      return refusal(error);
  }
  throw cluster::Abandoned("Kafka did not answer in time");
}

void Transaction::send(std::span<Item> items) {
  constexpr size_t part_size = 1024;
  const auto on_refusal = [&](const void* tag, rd_kafka_resp_err_t error) {
    // These mean that the transaction has failed, which committing it will show.
    if (error != RD_KAFKA_RESP_ERR__FATAL && error != RD_KAFKA_RESP_ERR__STATE) refuse(item_at(tag), refusal(error));
  };
  std::vector<Outgoing> part;
  for (Item& item : items) {
    if (!item.is_refused) part.emplace_back(item.record).tag = &item;
    if (part.size() < part_size && &item != &items.back()) continue;
    for (produce(part, on_refusal); !part.empty(); produce(part, on_refusal)) rd_kafka_poll(handle(), 10);
  }
}

void Transaction::on_report(const void* tag, const rd_kafka_message_t& record) {
  if (record.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const auto wanted = offsets_wanted_.find(&item_at(tag) - items_.data());
    if (wanted != offsets_wanted_.end()) *wanted->second = record.offset;
  } else if (blames_a_record(record.err) || blames_the_topic(record.err)) {
    suspects_.emplace_back(&item_at(tag), record.err);
  }
}

// Each in a transaction that is rolled back, so nobody sees it.
void Transaction::try_suspects_alone() {
  const auto suspects = std::exchange(suspects_, {});
  for (const auto& [item, error] : suspects) {
    if (blames_the_topic(error)) known_topics_.erase(std::string(item->record.topic));
    if (blames_the_topic(error) || suspects.size() == 1) {
      refuse(*item, refusal(error));
      continue;
    }
    begin();
    send({item, 1});
    rd_kafka_flush(handle(), request_ms);
    roll_back();
    if (!suspects_.empty()) refuse(*item, refusal(std::exchange(suspects_, {})[0].second));
  }
}

void Transaction::roll_back() {
  if (!Failure(rd_kafka_abort_transaction(handle(), request_ms))) return;
  disconnect();
  is_ready_ = false;
}

void Transaction::refuse(Item& item, std::string_view cause) {
  if (!item.message) throw Error("the topic '{}' cannot be written: {}", item.record.topic, cause);
  if (!std::exchange(item.is_refused, true)) item.chain->context.dead_letter(*item.message, cause);
}

}  // namespace catena::kafka
