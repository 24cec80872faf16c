#include <catena/codec.hpp>

#include "core/support/json.hpp"
#include "core/support/text.hpp"

using namespace catena;

class JSONCodec {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "jsonCodec", "Parses one JSON value towards the host, and writes one towards the transport.",
               option("filterOnContentType", &JSONCodec::filters_, "Pass by messages whose contentType is not JSON."))
        .payloads(payload::any, payload::string)
        .stateless();
  }

  void reshape(catena_shape& shape) const {
    if (filters_) shape.transport_side = payload::any;
  }

  Status decode(Message& message, Arena& arena) {
    if (!applies_to(message)) return ok();
    const std::string_view text = message.payload.text();
    if (message.payload.is(Kind::bytes)) require_utf8(text);
    message.payload = text.empty() ? Value::map({}) : reader_.parse(text, arena);
    return ok();
  }

  Status encode(Message& message, Arena& arena) {
    if (!applies_to(message)) return ok();
    written_.clear();
    write_json(message.payload, written_);
    message.payload = arena.copy(written_.view());
    if (!filters_) message.metadata = arena.with(message.metadata, "contentType", "application/json");
    return ok();
  }

 private:
  bool applies_to(const Message& message) const {
    if (!filters_) return true;
    const Value content_type = message.metadata["contentType"];
    if (!content_type.is_string()) return false;
    const std::string_view type = trim(content_type.text().substr(0, content_type.text().find(';')));
    const std::string_view suffix = type.substr(type.find_last_of("/+") + 1);
    return equal_ignoring_case(type.substr(0, type.find('/')), "application") && equal_ignoring_case(suffix, "json");
  }

  bool filters_ = false;
  JsonReader reader_;
  Buffer written_;
};

CATENA_CODEC(JSONCodec)
