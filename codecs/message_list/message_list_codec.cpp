#include <catena/codec.hpp>

#include "core/support/destination.hpp"

using namespace catena;

class MessageListCodec {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "messageListCodec",
               "Splits a list into messages towards the host, and folds a batch into lists towards the transport.",
               option("metadataMode", &MessageListCodec::mode_, "Where the metadata of the messages goes.")
                   .one_of("first|splitBatch|requestIdList|member")
                   .required(),
               option("maxBatchSize", &MessageListCodec::longest_, "The most messages in one outgoing list.").range(1))
        .payloads(payload::any, payload::list | payload::map)
        .stateless();
  }

  void decode(Batch& batch) const {
    const auto messages = batch.take();
    size_t total = 0;
    for (const Message& message : messages)
      total += message.payload.is(Kind::list) ? message.payload.items().size() : 1;
    batch.reserve(total);
    for (const Message& message : messages) message.payload.is(Kind::list) ? split(message, batch) : batch.add(message);
  }

  void encode(Batch& batch) const {
    const bool splits_on_change = mode_ == "splitBatch";
    const auto may_join = [&](const Message& first, const Message& next) {
      return !splits_on_change || next.metadata == first.metadata;
    };
    for_each_run(batch.take(), longest_, may_join, [&](std::span<const Message> run) { batch.add(fold(run, batch)); });
  }

 private:
  void split(const Message& list, Batch& batch) const {
    const auto items = list.payload.items();
    const bool has_members = mode_ == "member";
    const Value ids = mode_ == "requestIdList" ? list.metadata["requestId"] : Value();
    if (ids.is(Kind::list) && ids.items().size() != items.size()) {
      return batch.reject(list,
                          fmt::format("the list has {} elements but {} request ids", items.size(), ids.items().size()));
    }
    for (size_t i = 0; i < items.size(); ++i) {
      Message message = list.piece(items[i], i + 1);
      if (ids.is(Kind::list)) message.metadata = batch.arena().with(list.metadata, "requestId", ids.items()[i]);
      if (has_members && !unwrap(message)) {
        batch.reject(message, "a member must be a map with a 'payload', and perhaps a 'metadata' map");
      } else {
        batch.add(message);
      }
    }
  }

  static bool unwrap(Message& member) {
    const Value* payload = member.payload.find("payload");
    const Value metadata = member.payload["metadata"];
    if (!payload || !(metadata.is_null() || metadata.is(Kind::map))) return false;
    member.payload = *payload;
    member.metadata = metadata;
    return true;
  }

  Message fold(std::span<const Message> parts, Batch& batch) const {
    Arena& arena = batch.arena();
    const auto list_of = [&](auto item_for) {
      const auto items = arena.allocate<Value>(parts.size());
      std::ranges::transform(parts, items.begin(), item_for);
      return Value::list(items);
    };
    if (mode_ == "member") {
      const auto wrap = [&](const Message& part) {
        return arena.map({{"metadata", part.metadata}, {"payload", part.payload}});
      };
      return batch.merge(parts, list_of(wrap), destination_of(parts[0], arena));
    }
    Value metadata = parts[0].metadata;
    if (mode_ == "requestIdList") {
      metadata =
          arena.with(metadata, "requestId", list_of([](const Message& part) { return part.metadata["requestId"]; }));
    }
    return batch.merge(parts, list_of(&Message::payload), metadata);
  }

  std::string_view mode_;
  size_t longest_ = 1000;
};

CATENA_CODEC(MessageListCodec)
