// Forms, URL-encoded or multipart (RFC 7578). cpp-httplib misses a name that has no quotes, and takes whatever follows
// the boundary in Content-Type for part of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace catena {

struct FormPart {
  std::string name, content, filename = {}, content_type = {};
};

bool is_form(std::string_view content_type, std::string_view body);
/// Sorted by name. Throws an Error if it is malformed, and TooLarge if it has too many fields.
std::vector<FormPart> decode_form(std::string_view content_type, std::string_view body);

}  // namespace catena
