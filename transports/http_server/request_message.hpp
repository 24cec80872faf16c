// Turns a request into a message.
#pragma once

#include <catena/batch.hpp>

#include "core/support/http/message.hpp"

namespace catena {

struct RequestFacts {
  int64_t id;
  std::string_view user;
  size_t body_limit;
  bool decodes_forms;
};

/// Throws http::FramingError with the answer for a body that cannot be decoded.
Message to_message(const http::Request& request, const RequestFacts& facts, Arena& arena);

}  // namespace catena
