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

/// A request line, decoded.
struct Target {
  std::string method, path;
  std::vector<std::pair<std::string, std::string>> query;
};

struct Request {
  const Target& target;
  std::span<const Header> headers;  // with names in lower case
  std::string_view body;
  std::string_view peer;
};

struct Response {
  int status = 202;
  std::string json = {};
  std::vector<std::pair<std::string, std::string>> headers = {};
};

/// A response whose body is {"error": cause}.
Response refusal(int status, std::string_view cause);

}  // namespace catena::http
