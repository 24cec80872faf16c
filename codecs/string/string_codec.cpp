#include <catena/codec.hpp>
#include <catena/path.hpp>

#include "core/support/charset.hpp"
#include "core/support/text.hpp"

using namespace catena;

class StringCodec {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "stringCodec", "Turns bytes into text towards the host, and text into bytes towards the transport.",
               option("encoding", &StringCodec::encoding_, "The character set of the bytes, by its iconv name."),
               option("nullTerminated", &StringCodec::null_terminated_, "The bytes end with a NUL."),
               option("fields", &StringCodec::fields_, "The paths to convert."),
               option("eventTypes", &StringCodec::event_types_, "Convert only messages of these types."))
        .payloads(payload::string, payload::string)
        .stateless();
  }

  void configure(Context context) {
    for (const std::string_view field : fields_) paths_.emplace_back(field);
    if (equal_ignoring_case(encoding_, "UTF-8") || equal_ignoring_case(encoding_, "UTF8")) return;
    try {
      context.towards_host() ? converter_.emplace(encoding_, "UTF-8") : converter_.emplace("UTF-8", encoding_);
    } catch (const Error&) {
      throw OptionError(encoding_, "there is no character set {}; `iconv -l` lists them", quote(encoding_));
    }
  }

  void reshape(catena_shape& shape) const {
    if (event_types_.empty() && std::ranges::all_of(paths_, &Path::is_whole_payload)) return;
    shape.host_side = shape.transport_side = payload::unchanged;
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
  template <class Conversion>
  bool convert(Message& message, Arena& arena, Conversion conversion) const {
    const auto is_its_type = [&](std::string_view type) { return message.metadata["sag.type"] == Value(type); };
    if (!event_types_.empty() && std::ranges::none_of(event_types_, is_its_type)) return false;
    for (const Path& path : paths_) {
      const Value* value = path.find(message);
      if (value && !value->is_null()) path.set(message, conversion(value->text()), arena);
    }
    return true;
  }

  std::string_view encoding_ = "UTF-8";
  bool null_terminated_ = false;
  std::vector<std::string_view> fields_ = {"payload"};
  std::vector<std::string_view> event_types_;

  std::vector<Path> paths_;
  std::optional<CharsetConverter> converter_;
};

CATENA_CODEC(StringCodec)
