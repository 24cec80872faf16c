#include <catena/codec.hpp>

#include "core/support/compression.hpp"

using namespace catena;

class CompressionCodec {
 public:
  static constexpr auto spec() {
    return catena::spec("compressionCodec", "Decompresses towards the host, and compresses towards the transport.",
                        option("format", &CompressionCodec::format_, "The compression.").one_of("gzip|zstd"),
                        option("maxBytes", &CompressionCodec::limit_, "The largest payload, once decompressed.")
                            .range(1, 1 << 30))
        .payloads(payload::string, payload::string)
        .stateless();
  }

  Status decode(Message& message, Arena& arena) {
    result_.clear();
    decompress(format(), message.payload.text(), limit_, result_);
    message.payload = Value::bytes(arena.copy(result_.view()));
    return ok();
  }

  Status encode(Message& message, Arena& arena) {
    result_.clear();
    compress(format(), message.payload.text(), result_);
    message.payload = Value::bytes(arena.copy(result_.view()));
    return ok();
  }

 private:
  Compression format() const { return format_ == "gzip" ? Compression::gzip : Compression::zstd; }

  std::string_view format_ = "gzip";
  size_t limit_ = size_t{16} << 20;
  Buffer result_;
};

CATENA_CODEC(CompressionCodec)
