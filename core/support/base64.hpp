// Base64, by OpenSSL.
#pragma once

#include <openssl/evp.h>

#include <catena/value.hpp>

namespace catena {

inline std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()), reinterpret_cast<const uint8_t*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

/// Skips white space, and takes text whose padding was left off. Throws an Error for anything else.
inline std::string from_base64(std::string_view written) {
  std::string text(written);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  text.erase(text.find_last_not_of('=') + 1);
  const size_t size = text.size() * 3 / 4;
  // OpenSSL takes '=' anywhere for zero, and trims a '-' from the end.
  const bool is_plausible = text.size() % 4 != 1 && text.find_first_of("=-") == std::string::npos;
  text.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(text.size(), '\0');
  if (!is_plausible ||
      EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()), reinterpret_cast<const uint8_t*>(text.data()),
                      static_cast<int>(text.size())) < 0) {
    throw Error("this is not Base64");
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace catena
