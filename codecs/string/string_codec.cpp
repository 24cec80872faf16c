#include <catena/codec.hpp>

#include "core/support/charset.hpp"
#include "core/support/field_selection.hpp"
#include "core/support/text.hpp"

using namespace catena;

class StringCodec : public FieldSelection {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "stringCodec", "Turns bytes into text towards the host, and text into bytes towards the transport.",
               option("encoding", &StringCodec::encoding_, "The character set of the bytes, by its iconv name."),
               option("nullTerminated", &StringCodec::null_terminated_, "The bytes end with a NUL."), fields_option(),
               types_option())
        .payloads(payload::string, payload::string)
        .stateless();
  }

  void configure(Context context) {
    parse_fields();
    context_ = context;
    if (equal_ignoring_case(encoding_, "UTF-8") || equal_ignoring_case(encoding_, "UTF8")) return;
    try {
      context.towards_host() ? converter_.emplace(encoding_, "UTF-8") : converter_.emplace("UTF-8", encoding_);
    } catch (const Error&) {
      throw OptionError(encoding_, "there is no character set {}; `iconv -l` lists them", quote(encoding_));
    }
  }

  void start() {
    if (converter_ && !context_.towards_host() && context_.transport_is_lines() && (*converter_)("\n") != "\n") {
      throw OptionError(encoding_, "a file in {} cannot be cut into lines; convert it to UTF-8", encoding_);
    }
  }

  Status decode(Message& message, Arena& arena) {
    convert(message, arena, [&](std::string_view bytes) {
      const std::string_view text = converter_ ? arena.copy((*converter_)(bytes)) : (require_utf8(bytes), bytes);
      if (null_terminated_ && !text.ends_with('\0')) throw Error("the bytes do not end with a NUL");
      return Value(text.substr(0, text.size() - (null_terminated_ ? 1 : 0)));
    });
    return ok();
  }

  Status encode(Message& message, Arena& arena) {
    const bool applied = convert(message, arena, [&](std::string_view text) {
      if (null_terminated_) text = arena.concat(text, {"\0", 1});
      return Value::bytes(converter_ ? arena.copy((*converter_)(text)) : text);
    });
    if (applied) message.metadata = arena.with(message.metadata, "charset", encoding_);
    return ok();
  }

 private:
  std::string_view encoding_ = "UTF-8";
  bool null_terminated_ = false;

  Context context_;
  std::optional<CharsetConverter> converter_;
};

CATENA_CODEC(StringCodec)
