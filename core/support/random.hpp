#pragma once

#include <cstdint>
#include <random>

namespace catena {

/// From the system's entropy.
inline uint64_t random_number() {
  std::random_device entropy;
  return std::uniform_int_distribution<uint64_t>()(entropy);
}

}  // namespace catena
