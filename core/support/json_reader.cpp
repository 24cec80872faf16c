#ifdef __SSE2__
#define RAPIDJSON_SSE2  // it then scans strings 16 bytes at a time
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <vector>

#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena {
namespace {

// Builds values bottom up: a container's children wait on the stack until it closes, then move to the arena.
struct Builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
  std::vector<Value> stack;
  Arena* arena = nullptr;
  size_t depth = 0;
  bool has_unicode_escapes = false;
  std::string fault;

  bool push(Value value) {
    stack.push_back(value);
    return true;
  }
  bool refuse(std::string cause) {
    fault = std::move(cause);
    return false;
  }
  bool open() { return ++depth <= deepest_json || refuse(fmt::format("nested deeper than {} levels", deepest_json)); }
  std::span<const Value> close(size_t children) {
    --depth;
    const auto items = arena->copy<Value>(std::span(stack).last(children));
    stack.resize(stack.size() - children);
    return items;
  }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON names these
  bool Null() { return push({}); }
  bool Bool(bool value) { return push(value); }
  bool StartObject() { return open(); }
  bool StartArray() { return open(); }
  bool EndArray(size_t count) { return push(Value::list(close(count))); }
  bool EndObject(size_t count) {
    return push(Value::map({reinterpret_cast<const Field*>(close(2 * count).data()), count}));
  }

  bool String(const char* data, size_t size, bool /*copy*/) {
    const std::string_view text(data, size);
    // RapidJSON lets the second half of a surrogate pair through alone.
    return has_unicode_escapes && !is_utf8(text) ? refuse("half of a surrogate pair in a string") : push(text);
  }

  // RapidJSON's own conversion rounds wrongly, so numbers come here as text.
  bool RawNumber(const char* data, size_t size, bool /*copy*/) {
    int64_t integer = 0;
    const auto whole = std::from_chars(data, data + size, integer);
    if (whole.ptr == data + size)
      return push(whole.ec == std::errc() ? Value(integer) : Value(Kind::decimal, {data, size}));
    double real = 0;
    if (std::from_chars(data, data + size, real).ec == std::errc()) return push(real);
    return refuse(fmt::format("the number {} is out of range", quote({data, size})));
  }
  // NOLINTEND(readability-identifier-naming)
};

// RapidJSON 1.1's fast scan lets these into a string, depending on where in memory they lie.
bool is_overlooked_control(char c) { return static_cast<uint8_t>(c - 0x1A) < 6; }

std::string_view cause_of(rapidjson::ParseErrorCode code) {
  switch (code) {
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "more follows the first value; to send several, put them in a list";
    case rapidjson::kParseErrorNumberTooBig:
      return "the number is out of range";
    case rapidjson::kParseErrorStringEscapeInvalid:  // it gives this for both
      return "a string has an unknown escape, or a control character such as a tab that is not escaped";
    default:
      const std::string_view sentence = rapidjson::GetParseError_En(code);
      return sentence.substr(0, sentence.rfind('.'));
  }
}

}  // namespace

// On cache lines of its own, since readers that are made together may serve different threads.
struct alignas(128) JsonReader::Parser {
  rapidjson::Reader reader;
  Builder builder;
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) { parser_->builder.stack.reserve(128); }
JsonReader::~JsonReader() = default;

Value JsonReader::parse(std::string_view text, Arena& arena) {
  text = without_prefix(text, byte_order_mark);
  // Parsing in place destroys its input, and a dead letter needs the original. A scan may read past the end.
  const auto copy = arena.allocate<char>(text.size() + 16);
  std::fill_n(std::ranges::copy(text, copy.begin()).out, 16, '\0');

  uint8_t has_backslash = 0, has_control = 0;
  for (const char c : text) has_backslash |= c == '\\', has_control |= is_overlooked_control(c);
  if (has_control != 0)
    throw Error("invalid JSON at byte {}: a control character",
                std::ranges::find_if(text, is_overlooked_control) - text.begin() + 1);

  Builder& builder = parser_->builder;
  builder.stack.clear();
  builder.arena = &arena;
  builder.depth = 0;
  builder.has_unicode_escapes = has_backslash != 0 && text.find("\\u") != std::string_view::npos;
  rapidjson::InsituStringStream stream(copy.data());
  const rapidjson::ParseResult result =
      parser_->reader.Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
  if (result.IsError()) {
    const bool ours = result.Code() == rapidjson::kParseErrorTermination;
    throw Error("invalid JSON at byte {}: {}", result.Offset() + 1, ours ? builder.fault : cause_of(result.Code()));
  }
  if (stream.Tell() != text.size()) throw Error("invalid JSON at byte {}: a NUL byte", stream.Tell() + 1);
  return builder.stack.back();
}

}  // namespace catena
