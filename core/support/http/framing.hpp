// Finds where a request ends in a connection's bytes, strictly (RFC 9112), so that no two parties can disagree.
// cpp-httplib cannot do this without blocking, and lets damaged bodies through.
#pragma once

#include "core/support/buffer.hpp"
#include "core/support/http/message.hpp"

namespace catena::http {

inline constexpr size_t largest_head = size_t{64} << 10;

inline bool is_token_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         std::string_view("!#$%&'*+.^_`|~").find(c) != std::string_view::npos;
}
inline bool is_control(unsigned char c) { return c < ' ' && c != '\t'; }

/// The connection cannot go on after this response.
struct FramingError {
  Response response;
};

/// For one request. Every call is given the same buffer, which starts with the request and may have grown.
class Framer {
 public:
  /// Returns true once the head has arrived. Throws FramingError.
  bool read_head(Buffer& in);
  /// Returns true once the body has arrived. Joins chunks in place. Throws FramingError.
  bool read_body(Buffer& in, size_t limit);

  bool has_head() const { return head_size_ > 0; }
  bool keeps_alive() const { return keeps_alive_; }
  bool is_old_version() const { return is_old_version_; }
  bool expects_continue() const { return expects_continue_; }
  std::string_view request_line(const Buffer& in) const { return in.view().substr(0, line_size_); }
  void list_headers(const Buffer& in, std::vector<Header>& headers) const;
  std::string_view body(const Buffer& in) const { return in.view().substr(head_size_, body_size_); }
  /// Of the whole request, once it has arrived.
  size_t size() const { return next_; }

 private:
  enum class Expecting { fixed_body, chunk_size, chunk_data, chunk_end, trailer, nothing };

  void read_header(const Header& header);
  bool read_chunks(Buffer& in, size_t limit);
  void read_chunk_line(std::string_view line, size_t limit);

  size_t next_ = 0;  // the first byte not yet examined
  size_t line_size_ = 0, head_size_ = 0, body_size_ = 0;
  size_t chunk_left_ = 0, trailer_size_ = 0;
  Expecting expecting_ = Expecting::fixed_body;
  bool has_length_ = false, keeps_alive_ = true, expects_continue_ = false, is_old_version_ = false;
};

}  // namespace catena::http
