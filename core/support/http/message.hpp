// HTTP requests and responses, free of any library's types.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace catena::http {

struct Header {
  std::string_view name, value;
};

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The first value with this name, or empty.
template <class Headers>
std::string_view value_in(const Headers& headers, std::string_view name) {
  for (const auto& [each, value] : headers) {
    if (each == name) return value;
  }
  return {};
}

/// A request line, decoded.
struct Target {
  std::string method, path;
  Pairs query;
};

struct Request {
  const Target& target;
  std::span<const Header> headers;  // with names in lower case
  std::string_view body;
  std::string_view peer;
};

struct Response {
  int status = 202;
  std::string body = {};  // JSON, unless there is a content-type header
  Pairs headers = {};
};

/// A response whose body is {"error": cause}.
Response refusal(int status, std::string_view cause);

}  // namespace catena::http
