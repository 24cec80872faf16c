// The transport of one chain behind an HTTP server: requests become messages, and verdicts become replies.
#pragma once

#include <catena/transport.hpp>

#include "core/support/http/server.hpp"

namespace catena {

class HttpEndpoint {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "httpServer", "Takes each request's body as a message.",
               option("automaticResponses", &HttpEndpoint::answers_itself_,
                      "Answer 202 once the events are safe. Must be true."),
               option("allowedMethods", &HttpEndpoint::methods_, "Any of GET, PUT, POST, PATCH and DELETE."),
               option("matchPathPrefixes", &HttpEndpoint::prefixes_,
                      "The paths that this chain takes. The longest match wins."),
               option("maxRequestBytes", &HttpEndpoint::body_limit_, "The largest body.").range(0, 1 << 30),
               option("responseTimeoutMs", &HttpEndpoint::unused_timeout_, "Has no effect on automatic responses."),
               option("authentication", &HttpEndpoint::authentication_, "Its authenticationType must be none."),
               option("authenticationType", &HttpEndpoint::authentication_type_, "Must be none."),
               option("allowedUsersFile", &HttpEndpoint::unused_users_file_, "Has no effect without authentication."))
        .payloads(payload::string);
  }

  void configure(Context context);
  static void reshape(catena_shape& shape) { shape.input = CATENA_ENDLESS_INPUT; }
  void settled(std::span<const Verdict> verdicts);

  // For the manager, on the server's thread.
  void attach(http::Server& server) { server_ = &server; }
  std::span<const std::string_view> prefixes() const { return prefixes_; }
  size_t body_limit() const { return body_limit_; }
  void take(http::Ticket ticket, const http::Request& request, int64_t request_id);
  void submit();

 private:
  bool answers_itself_ = false;
  std::vector<std::string_view> methods_ = {"POST", "PUT"};
  std::vector<std::string_view> prefixes_ = {""};
  size_t body_limit_ = size_t{1} << 20;
  int unused_timeout_ = 5000;
  Value authentication_;
  std::string_view authentication_type_ = "none";
  std::string_view unused_users_file_;

  Context context_;
  http::Server* server_ = nullptr;
  Batch batch_;
  std::vector<http::Ticket> tickets_;  // beside batch_
  size_t batch_bytes_ = 0;
};

}  // namespace catena
