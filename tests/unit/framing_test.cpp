#include "core/support/http/framing.hpp"

#include "tests/unit/helpers.hpp"

using namespace catena;

namespace {

// The body, the status of the refusal, or "more".
std::string frame(std::string_view bytes, size_t piece) {
  http::Framer framer;
  Buffer in;
  try {
    for (size_t start = 0; start < bytes.size(); start += piece) {
      in.append(bytes.substr(start, piece));
      if ((framer.has_head() || framer.read_head(in)) && framer.read_body(in, 10)) return std::string(framer.body(in));
    }
    return "more";
  } catch (const http::FramingError& error) {
    return std::to_string(error.response.status);
  }
}

}  // namespace

TEST_CASE("a request is framed the same however its bytes arrive") {
  const std::string chunked = "Transfer-Encoding: Chunked\r\n\r\n";
  const std::pair<std::string, std::string> cases[] = {
      {"\r\n", ""},
      {"content-LENGTH:  3 \r\n\r\nabcPOST", "abc"},
      {"Content-Length: 3\r\n\r\nab", "more"},
      {"Content-Length: 11\r\n\r\n", "413"},
      {"Content-Length: 99999999999999999999999\r\n\r\n", "413"},
      {"Content-Length: abc\r\n\r\n", "400"},
      {"Content-Length: +3\r\n\r\nabc", "400"},
      {"Content-Length: 3\r\nContent-Length: 4\r\n\r\nabcd", "400"},
      {"Content-Length : 3\r\n\r\nabc", "400"},
      {"A: b\nContent-Length: 3\r\n\r\nabc", "400"},
      {"Content-Length: 3\r\n" + chunked, "400"},
      {"Transfer-Encoding: gzip, chunked\r\n\r\n", "501"},
      {"Transfer-Encoding: chunked, gzip\r\n\r\n", "400"},
      {"Host: a\r\nhost: b\r\n\r\n", "400"},
      {chunked + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nTrailer: t\r\n\r\nPOST", "abc"},
      {chunked + "2\r\nabc\r\n0\r\n\r\n", "400"},
      {chunked + "2\r\nab\r\n", "more"},
      {chunked + "zz\r\n", "400"},
      {chunked + "6\r\nabcdef\r\n5\r\n", "413"},
      {"A: " + std::string(70'000, 'a'), "431"},
  };
  for (const auto& [rest, expected] : cases) {
    for (const size_t piece : {1, 2, 7, 100'000})
      CHECK_MESSAGE(frame("POST / HTTP/1.1\r\n" + rest, piece) == expected, rest.substr(0, 80));
  }
  for (const size_t piece : {1, 100}) CHECK(frame("\xFFGET / HTTP/1.1\r\n\r\n", piece) == "400");
}

TEST_CASE("a request line may have 8192 bytes") {
  const auto request = [](size_t size) { return "GET /" + std::string(size - 16, 'a') + " HTTP/1.1\r\n\r\n"; };
  for (const size_t piece : {1000, 100'000}) {
    CHECK(frame(request(8192), piece).empty());
    CHECK(frame(request(8193), piece) == "414");
    CHECK(frame(request(70'000), piece) == "414");
  }
}
