// HTTP headers as message metadata and back, for the server and the client alike.
#pragma once

#include <catena/batch.hpp>

#include "core/support/http/message.hpp"
#include "core/support/text.hpp"

namespace catena::http {

/// A map of at most `capacity` fields, built in place.
class MapBuilder {
 public:
  MapBuilder(Arena& arena, size_t capacity) : fields_(arena.allocate<Field>(capacity)) {}
  void add(Value key, Value value) { fields_[size_++] = {key, value}; }
  Value build() const { return Value::map(fields_.first(size_)); }

 private:
  std::span<Field> fields_;
  size_t size_ = 0;
};

/// Calls `take(name, value)` for each part of "a=1; b=2".
template <class Take>
void for_each_parameter(std::string_view text, Take take) {
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(';', start), text.size());
    const std::string_view part = text.substr(start, end - start);
    const size_t equals = part.find('=');
    if (equals != std::string_view::npos) take(trim(part.substr(0, equals)), trim(part.substr(equals + 1)));
  }
}

/// HTTP's own character set is Latin-1, but most senders write UTF-8.
Value text_value(std::string_view bytes, Arena& arena);
/// The values of one that is given more than once are joined (RFC 9110, section 5.3).
Value header_map(std::span<const Header> headers, Arena& arena);
/// The value of `name` in a header like `text/plain; name="a;b"`, or empty.
std::string_view parameter_in(std::string_view header, std::string_view name);
/// Adds `contentType` and `charset`, as far as the header, which is text or null, gives them.
void add_content_type(Value header, MapBuilder& metadata, Arena& arena);

/// The entries of `metadata.http.<key>` as text. Throws an Error if it is not a map.
Pairs texts_in(const Message& message, std::string_view key, Arena& arena);
/// The headers that a message asks for, with Content-Type and without those that frame the body.
/// Throws an Error for any that could be read as more than one header.
Pairs headers_of(const Message& message, Arena& arena);
/// Each as "name=value". Throws an Error for any that could be read as more than one cookie.
std::vector<std::string> cookies_of(const Message& message, Arena& arena);

}  // namespace catena::http
