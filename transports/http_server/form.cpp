#include "transports/http_server/form.hpp"

#include "core/support/compression.hpp"
#include "core/support/http/metadata.hpp"
#include "core/support/http/protocol.hpp"

namespace catena {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t most_fields = 10'000;

bool has_type(std::string_view header, std::string_view type) {
  return equal_ignoring_case(header.substr(0, type.size()), type);
}
bool is_multipart(std::string_view content_type) { return has_type(content_type, "multipart/form-data"); }

// RFC 7578 retired the others. Taken as they are, they would pass for the content.
void check_transfer_encoding(const std::string& encoding) {
  if (encoding == "base64" || encoding == "quoted-printable")
    throw Error("a part of the form has the Content-Transfer-Encoding {}; send its bytes as they are", encoding);
}

// `text` is all that lies between two boundaries.
FormPart part_in(std::string_view text) {
  constexpr std::string_view head_end = "\r\n\r\n";
  const std::string_view head = text.substr(0, text.find(head_end));
  FormPart part{"", std::string(without_prefix(text.substr(head.size()), head_end))};
  for (const std::string_view line : split(head, '\n')) {
    const std::string name = lower_case(line.substr(0, line.find(':')));
    const std::string_view value = trim(without_prefix(line.substr(name.size()), ":"));
    if (name == "content-type") part.content_type = value;
    if (name == "content-transfer-encoding") check_transfer_encoding(lower_case(value));
    if (name != "content-disposition") continue;
    part.name = http::parameter_in(value, "name");
    part.filename = http::parameter_in(value, "filename");
  }
  if (part.name.empty()) throw Error("a part of the form has no name in its Content-Disposition");
  return part;
}

std::vector<FormPart> parts_in(std::string_view body, std::string_view boundary) {
  if (boundary.empty()) throw Error("the Content-Type of a multipart form must name its boundary");
  const std::string delimiter = fmt::format("\r\n--{}", boundary);
  const auto take_through = [&](std::string_view mark) {
    const size_t end = body.find(mark);
    if (end == npos) throw Error("the multipart form is cut short, or does not have its boundary");
    return std::exchange(body, body.substr(end + mark.size())).substr(0, end);
  };
  const std::string_view opening = trim(delimiter);
  take_through(body.starts_with(opening) ? opening : delimiter);
  std::vector<FormPart> parts;
  while (!body.starts_with("--") && parts.size() <= most_fields) parts.push_back(part_in(take_through(delimiter)));
  std::ranges::sort(parts, {}, &FormPart::name);
  return parts;
}

}  // namespace

// `curl -d` calls every body a form, JSON too.
bool is_form(std::string_view content_type, std::string_view body) {
  if (!has_type(content_type, "application/x-www-form-urlencoded")) return is_multipart(content_type);
  const std::string_view first_name = body.substr(0, body.find('='));
  return first_name.size() < body.size() && first_name.find_first_of("{\"(, \n") == npos && !body.starts_with('[');
}

std::vector<FormPart> decode_form(std::string_view content_type, std::string_view body) {
  std::vector<FormPart> parts;
  if (is_multipart(content_type)) {
    parts = parts_in(body, http::parameter_in(content_type, "boundary"));
  } else {
    for (auto& [name, value] : http::decode_pairs(body)) parts.push_back({std::move(name), std::move(value)});
  }
  if (parts.size() > most_fields) throw TooLarge("the form has more than {} fields", most_fields);
  if (const auto twin = std::ranges::adjacent_find(parts, {}, &FormPart::name); twin != parts.end())
    throw Error("the form has more than one field {}", quote(twin->name));
  return parts;
}

}  // namespace catena
