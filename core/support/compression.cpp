#include "core/support/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace catena {
namespace {

constexpr size_t piece_size = size_t{32} << 10;

int window_bits(Compression format) { return format == Compression::gzip ? MAX_WBITS + 16 : MAX_WBITS; }

void check_size(const Buffer& out, size_t start, size_t limit) {
  if (out.size() - start > limit) throw TooLarge("it is over the limit of {} bytes once decompressed", limit);
}

// Runs one step of zlib into `out`, and returns its status.
int pump(z_stream& stream, int (*step)(z_stream*, int), int mode, Buffer& out) {
  stream.next_out = reinterpret_cast<Bytef*>(out.room(piece_size));
  stream.avail_out = piece_size;
  const int status = step(&stream, mode);
  out.commit(piece_size - stream.avail_out);
  return status;
}

z_stream stream_over(std::string_view bytes) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  return stream;
}

void decompress_zstd(std::string_view bytes, size_t limit, Buffer& out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (size_t start = out.size(), wanted = 1; wanted != 0 || input.pos < input.size; check_size(out, start, limit)) {
    ZSTD_outBuffer output{out.room(piece_size), piece_size, 0};
    wanted = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(wanted) != 0) throw Error("the zstd data is damaged: {}", ZSTD_getErrorName(wanted));
    if (wanted != 0 && input.pos == input.size && output.pos < output.size) throw Error("the zstd data is cut short");
    out.commit(output.pos);
  }
}

}  // namespace

void compress(Compression format, std::string_view bytes, Buffer& out) {
  if (format == Compression::zstd) {
    thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    const size_t bound = ZSTD_compressBound(bytes.size());
    const size_t size =
        ZSTD_compressCCtx(context.get(), out.room(bound), bound, bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
    return out.commit(size);
  }
  z_stream stream = stream_over(bytes);
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(format), 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
  while (pump(stream, deflate, Z_FINISH, out) == Z_OK) continue;
}

void decompress(Compression format, std::string_view bytes, size_t limit, Buffer& out) {
  if (format == Compression::zstd) return decompress_zstd(bytes, limit, out);
  const std::string_view name = format == Compression::gzip ? "gzip" : "deflate";
  z_stream stream = stream_over(bytes);
  if (inflateInit2(&stream, window_bits(format)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  for (const size_t start = out.size();;) {
    const int status = pump(stream, inflate, Z_NO_FLUSH, out);
    check_size(out, start, limit);
    if (status == Z_STREAM_END && stream.avail_in == 0) return;
    if (status == Z_BUF_ERROR) throw Error("the {} data is cut short", name);
    if (status != Z_OK && status != Z_STREAM_END)
      throw Error("the {} data is damaged: {}", name, stream.msg ? stream.msg : zError(status));
    if (status == Z_STREAM_END) inflateReset(&stream);
  }
}

}  // namespace catena
