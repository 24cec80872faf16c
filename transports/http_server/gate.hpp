// Checks the credentials of requests, and locks out an address that keeps guessing.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include <catena/value.hpp>

#include "core/support/http/message.hpp"

namespace catena {

/// For one thread.
class Gate {
 public:
  Gate() = default;
  /// From the `authentication` map. Throws an Error.
  explicit Gate(Value settings);

  /// Returns the refusal, if any. Otherwise `user` names who signed in with a password. Once a second, while the
  /// users' file cannot be used, it throws an Error that says why.
  std::optional<http::Response> check(const http::Request& request, std::string& user);
  static http::Response out_of_order() { return http::refusal(503, "credentials cannot be checked just now"); }
  bool is_open() const { return scheme_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Failures {
    int count = 0;
    Clock::time_point last;
  };

  void read_users();
  void take_users(std::string_view text);
  bool admits(std::string_view header, std::string& user);

  std::string scheme_, users_file_;
  int most_attempts_ = 3;
  std::chrono::seconds cool_down_{20};
  std::map<std::string, std::string> hashes_;    // by user
  std::map<std::string, std::string> admitted_;  // users by the digest of their credentials, since bcrypt is slow
  std::map<std::string, Failures, std::less<>> failures_;
  std::optional<std::string> users_text_;  // none while the file cannot be used
  Clock::time_point next_look_;
};

}  // namespace catena
