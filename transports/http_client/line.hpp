// One kept-alive connection to a service, by cpp-httplib, whose types stay in line.cpp and the Wire.
#pragma once

#include <memory>

#include <catena/value.hpp>

#include "core/support/http/message.hpp"
#include "core/support/http/url.hpp"

namespace catena::client {

using http::Address;
using http::parse_url;

struct LineSettings {
  int timeout_seconds = 120;
  bool accepts_any_certificate = false;
  std::string authority_file, proxy_host, proxy_user, proxy_password;
  int proxy_port = 0;
};

struct Outgoing {
  std::string method, target;
  http::Pairs headers;  // with names in lower case, here and in responses
  std::string body;

  void set_header(const std::string& name, std::string value) {
    std::erase_if(headers, [&](const auto& header) { return header.first == name; });
    headers.emplace_back(name, std::move(value));
  }
};

/// The service could not be reached, or did not answer.
class Unreachable : public Error {
  using Error::Error;
};

class Line {
 public:
  Line(const Address& address, const LineSettings& settings);
  ~Line();

  /// The body comes unpacked, and the headers as they were sent. Throws Unreachable, or another Error if the response
  /// cannot be used.
  http::Response exchange(const Outgoing& request);
  /// Makes a running exchange fail. From any thread.
  void interrupt();

 private:
  struct Library;
  std::unique_ptr<Library> library_;
  std::string origin_;
};

}  // namespace catena::client
