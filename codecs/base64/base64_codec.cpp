#include <catena/codec.hpp>

#include "core/support/base64.hpp"
#include "core/support/field_selection.hpp"

using namespace catena;

struct Base64Codec : FieldSelection {
  static constexpr auto spec() {
    return catena::spec("base64Codec",
                        "Turns Base64 into bytes towards the host, and bytes into Base64 towards the transport.",
                        fields_option(), types_option())
        .payloads(payload::string, payload::string)
        .stateless();
  }

  void configure(Context /*context*/) { parse_fields(); }

  Status decode(Message& message, Arena& arena) const {
    convert(message, arena, [&](std::string_view text) { return Value::bytes(arena.copy(from_base64(text))); });
    return ok();
  }

  Status encode(Message& message, Arena& arena) const {
    convert(message, arena, [&](std::string_view bytes) { return Value(arena.copy(to_base64(bytes))); });
    return ok();
  }
};

CATENA_CODEC(Base64Codec)
