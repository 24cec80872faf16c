// gzip, deflate and zstd. Each function appends to `out`.
#pragma once

#include <optional>

#include <catena/value.hpp>

#include "core/support/buffer.hpp"

namespace catena {

enum class Compression { gzip, deflate, zstd };

/// The format that an HTTP Content-Encoding, in lower case, names.
inline std::optional<Compression> content_coding(std::string_view name) {
  if (name == "gzip" || name == "x-gzip") return Compression::gzip;
  if (name == "deflate") return Compression::deflate;
  return {};
}

class TooLarge : public Error {
  using Error::Error;
};

void compress(Compression format, std::string_view bytes, Buffer& out);
/// Takes several joined streams too. Throws an Error if the data is damaged or cut short, and TooLarge past `limit`.
void decompress(Compression format, std::string_view bytes, size_t limit, Buffer& out);

}  // namespace catena
