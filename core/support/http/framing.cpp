#include "core/support/http/framing.hpp"

#include <fmt/core.h>

#include "core/support/text.hpp"

namespace catena::http {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr size_t npos = std::string_view::npos;
constexpr size_t most_headers = 200;
constexpr size_t longest_request_line = 8192;  // with its CRLF: cpp-httplib takes no more

[[noreturn]] void refuse(int status, std::string_view cause) { throw FramingError{refusal(status, cause)}; }
[[noreturn]] void refuse_size(size_t limit) {
  refuse(413, fmt::format("the body is over the limit of {} bytes (maxRequestBytes)", limit));
}

// `lines` ends with an empty line.
template <class Take>
void for_each_header(std::string_view lines, Take take) {
  for (size_t end = 0; (end = lines.find(line_end)) > 0; lines.remove_prefix(end + line_end.size())) {
    const std::string_view line = lines.substr(0, end);
    const size_t colon = line.find(':');
    if (colon == 0 || colon == npos) refuse(400, "a header is not like 'Name: value'");
    take(line, Header{line.substr(0, colon), trim(line.substr(colon + 1))});
  }
}

std::optional<size_t> parse_size(std::string_view digits, int base) {
  size_t size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
  if (digits.empty() || end != digits.data() + digits.size()) return std::nullopt;
  return error == std::errc() ? size : SIZE_MAX;
}

}  // namespace

bool Framer::read_head(Buffer& in) {
  if (next_ == 0)
    in.drop_front(std::min(in.view().find_first_not_of(line_end), in.size()));  // some clients end a body with one
  const std::string_view bytes = in.view().substr(0, largest_head);
  if (!bytes.empty() && !is_token_character(bytes[0])) refuse(400, "this is not plain HTTP");
  if (bytes.size() >= longest_request_line && bytes.find('\n') >= longest_request_line)
    refuse(414, fmt::format("the request line is over the limit of {} bytes", longest_request_line));
  const size_t resume = next_ - std::min<size_t>(next_, 3);
  const size_t end = bytes.find("\r\n\r\n", resume);
  if (end == npos) {
    if (bytes.find("\n\n", resume) != npos) refuse(400, "the lines of the head must end with CRLF");
    if (bytes.size() == largest_head) refuse(431, fmt::format("the head is over the limit of {} bytes", largest_head));
    next_ = bytes.size();
    return false;
  }
  next_ = head_size_ = end + 2 * line_end.size();
  line_size_ = bytes.find(line_end);
  if (std::ranges::any_of(request_line(in), is_control)) refuse(400, "the request line holds a control character");
  is_old_version_ = request_line(in).ends_with("HTTP/1.0");
  keeps_alive_ = !is_old_version_;
  size_t count = 0, hosts = 0;
  for_each_header(bytes.substr(line_size_ + line_end.size()), [&](std::string_view line, const Header& header) {
    if (++count > most_headers) refuse(431, fmt::format("there are more than {} headers", most_headers));
    if (!std::ranges::all_of(header.name, is_token_character) || std::ranges::any_of(line, is_control)) {
      refuse(400, fmt::format("the header {} holds a character that is not allowed", quote(header.name)));
    }
    char* const name = in.data() + (header.name.data() - bytes.data());
    std::ranges::transform(header.name, name, lower_case_letter);
    if (header.name == "host" && ++hosts > 1) refuse(400, "there is more than one Host header");
    read_header(header);
  });
  if (expecting_ == Expecting::chunk_size && (has_length_ || is_old_version_)) {
    refuse(400, "Transfer-Encoding goes with neither Content-Length nor HTTP/1.0");
  }
  return true;
}

void Framer::read_header(const Header& header) {
  if (header.name == "content-length") {
    const auto length = parse_size(header.value, 10);
    if (!length || (has_length_ && *length != body_size_)) refuse(400, "Content-Length is not one whole number");
    has_length_ = true;
    body_size_ = *length;
  } else if (header.name == "transfer-encoding") {
    if (!equal_ignoring_case(header.value, "chunked") || expecting_ == Expecting::chunk_size) {
      const bool has_known_end = lower_case(header.value).ends_with("chunked");
      refuse(has_known_end ? 501 : 400, "the only Transfer-Encoding supported is chunked");
    }
    expecting_ = Expecting::chunk_size;
  } else if (header.name == "connection") {
    const auto says = [&](std::string_view word) {
      return !std::ranges::search(header.value, word, {}, lower_case_letter).empty();
    };
    keeps_alive_ = (keeps_alive_ || says("keep-alive")) && !says("close");
  } else if (header.name == "expect") {
    expects_continue_ = !is_old_version_ && equal_ignoring_case(header.value, "100-continue");
  }
}

void Framer::list_headers(const Buffer& in, std::vector<Header>& headers) const {
  headers.clear();
  for_each_header(in.view().substr(line_size_ + line_end.size()),
                  [&](std::string_view, const Header& header) { headers.push_back(header); });
}

bool Framer::read_body(Buffer& in, size_t limit) {
  if (expecting_ != Expecting::fixed_body) return read_chunks(in, limit);
  if (body_size_ > limit) refuse_size(limit);
  next_ = head_size_ + body_size_;
  return in.size() >= next_;
}

bool Framer::read_chunks(Buffer& in, size_t limit) {
  while (expecting_ != Expecting::nothing && next_ < in.size()) {
    const std::string_view rest = in.view().substr(next_);
    if (expecting_ == Expecting::chunk_data) {
      const size_t size = std::min(chunk_left_, rest.size());
      std::memmove(in.data() + head_size_ + body_size_, rest.data(), size);
      body_size_ += size;
      next_ += size;
      if ((chunk_left_ -= size) == 0) expecting_ = Expecting::chunk_end;
      continue;
    }
    constexpr size_t longest_chunk_line = 4096;
    const size_t end = rest.substr(0, longest_chunk_line).find('\n');
    if (end == npos && rest.size() < longest_chunk_line) break;
    if (end == npos || end == 0 || rest[end - 1] != '\r') refuse(400, "a chunk is malformed");
    next_ += end + 1;
    read_chunk_line(rest.substr(0, end - 1), limit);
  }
  // Drop the framing already read, so that many small chunks cannot fill memory.
  const size_t joined = head_size_ + body_size_;
  std::memmove(in.data() + joined, in.data() + next_, in.size() - next_);
  in.truncate(in.size() - (next_ - joined));
  next_ = joined;
  return expecting_ == Expecting::nothing;
}

void Framer::read_chunk_line(std::string_view line, size_t limit) {
  if (std::ranges::any_of(line, is_control)) refuse(400, "a chunk is malformed");
  if (expecting_ == Expecting::chunk_size) {
    const auto size = parse_size(trim(line.substr(0, line.find(';'))), 16);
    if (!size) refuse(400, "a chunk's size is not a hexadecimal number");
    if (*size > limit - body_size_) refuse_size(limit);
    chunk_left_ = *size;
    expecting_ = *size > 0 ? Expecting::chunk_data : Expecting::trailer;
  } else if (expecting_ == Expecting::chunk_end) {
    if (!line.empty()) refuse(400, "a chunk is longer than its size says");
    expecting_ = Expecting::chunk_size;
  } else if (line.empty()) {
    expecting_ = Expecting::nothing;
  } else if ((trailer_size_ += line.size()) > largest_head) {
    refuse(431, fmt::format("the trailer is over the limit of {} bytes", largest_head));
  }
}

}  // namespace catena::http
