// Listening sockets.
#pragma once

#include <vector>

#include "core/support/file.hpp"

namespace catena::http {

/// One socket for each address of `host`. Throws an Error that names the address and the cause.
std::vector<File> listen_on(const std::string& host, int port);

/// "127.0.0.1:8080"
std::string local_address(const File& socket);

/// A connection, named by its peer's address; or a closed File if none is waiting. Throws if descriptors run out.
File accept_from(const File& listener);

}  // namespace catena::http
