// The options `fields` and `eventTypes`, by which a codec converts parts of some messages and not every payload.
#pragma once

#include <catena/path.hpp>

namespace catena {

struct FieldSelection {
  static constexpr auto fields_option() { return option("fields", &FieldSelection::fields, "The paths to convert."); }
  static constexpr auto types_option() {
    return option("eventTypes", &FieldSelection::event_types, "Convert only messages of these types.");
  }

  void parse_fields() {
    for (const std::string_view field : fields) paths.emplace_back(field);
  }

  void reshape(catena_shape& shape) const {
    if (event_types.empty() && std::ranges::all_of(paths, &Path::is_whole_payload)) return;
    shape.host_side = shape.transport_side = payload::unchanged;
  }

  /// Replaces each selected string with `conversion(string)`. Returns false if the message is not of a selected type.
  template <class Conversion>
  bool convert(Message& message, Arena& arena, Conversion conversion) const {
    const auto is_its_type = [&](std::string_view type) { return message.metadata["sag.type"] == Value(type); };
    if (!event_types.empty() && std::ranges::none_of(event_types, is_its_type)) return false;
    for (const Path& path : paths) {
      const Value* value = path.find(message);
      if (value && !value->is_null()) path.set(message, conversion(value->text()), arena);
    }
    return true;
  }

  std::vector<std::string_view> fields = {"payload"};
  std::vector<std::string_view> event_types;
  std::vector<Path> paths;
};

}  // namespace catena
