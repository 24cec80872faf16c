// cpp-httplib, run over memory and not sockets: it decodes request lines and writes responses.
// Its interface changes between versions, so only protocol.cpp sees it.
#pragma once

#include <ctime>
#include <memory>

#include "core/support/buffer.hpp"
#include "core/support/http/message.hpp"

namespace catena::http {

/// A query string or a URL-encoded form, sorted by name.
Pairs decode_pairs(std::string_view text);

/// For one thread. Senders repeat themselves, so the last request line and the plain 202 are remembered.
class Protocol {
 public:
  Protocol();
  ~Protocol();

  /// Valid until the next call; nullptr if the line is malformed.
  const Target* decode(std::string_view request_line);

  struct Manner {
    bool closes, is_old_version, omits_body;
  };
  void write(const Response& response, Manner manner, Buffer& out);

 private:
  class Library;

  void set_date(std::time_t now);

  std::unique_ptr<Library> library_;
  std::string last_line_;
  Target last_target_;
  Buffer accepted_;
  std::time_t dated_at_ = 0;
  std::string date_;
};

}  // namespace catena::http
