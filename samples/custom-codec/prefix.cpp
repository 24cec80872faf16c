#include <catena/codec.hpp>

struct Prefix {
  std::string marker;

  static constexpr auto spec() {
    return catena::spec("prefix", "Strips a marker from incoming text, and adds it to outgoing text.",
                        catena::option("marker", &Prefix::marker, "What each payload starts with.").required())
        .payloads(catena::payload::string, catena::payload::string)
        .stateless();
  }

  catena::Status decode(catena::Message& message, catena::Arena& /*arena*/) const {
    const std::string_view text = message.payload.text();
    if (!text.starts_with(marker)) return catena::reject("it does not start with '{}'", marker);
    message.payload = catena::Value(message.payload.kind(), text.substr(marker.size()));
    return catena::ok();
  }

  catena::Status encode(catena::Message& message, catena::Arena& arena) const {
    message.payload = catena::Value(message.payload.kind(), arena.concat(marker, message.payload.text()));
    return catena::ok();
  }
};

CATENA_CODEC(Prefix)
