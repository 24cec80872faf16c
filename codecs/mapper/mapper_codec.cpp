#include <catena/codec.hpp>

#include "codecs/mapper/rules.hpp"
#include "core/support/diagnostic.hpp"
#include "core/support/option_tree.hpp"
#include "core/support/text.hpp"

using namespace catena;

class MapperCodec {
 public:
  static constexpr auto spec() {
    return catena::spec("mapperCodec", "Moves, copies and sets fields of the payload and the metadata.",
                        option("allowMissing", &MapperCodec::allow_missing_, "Skip a rule whose source is missing."),
                        option("ignoreControlMessages", &MapperCodec::ignores_control_,
                               "Pass by messages that have sag.control.type."),
                        option("*", &MapperCodec::types_,
                               "A type's name, or \"*\": its towardsHost and towardsTransport actions."))
        .stateless();
  }

  void configure(Context context) {
    const std::vector<std::string> directions = {"towardsHost", "towardsTransport"};
    const std::string& direction = directions[context.towards_host() ? 0 : 1];
    const auto add = [&](mapper::Rules& rules, Value type) {
      for (const auto& [key, actions] : entries_of(types_[type.text()], type)) {
        if (key.text() == direction) rules.add(actions, key);
        if (std::ranges::count(directions, key.text()) > 0) continue;
        throw OptionError(key, "there is no direction '{}'; {}", key.text(), suggest(key.text(), directions));
      }
    };
    add(for_any_type_ = mapper::Rules(allow_missing_), "*");
    for (const auto& [type, body] : entries_of(types_, "mapperCodec")) {
      if (body.is_string()) {
        throw OptionError(type, "there is no option '{}'; {}", type.text(),
                          suggest(type.text(), {"allowMissing", "ignoreControlMessages"}));
      }
      if (type.text() == "*") continue;
      mapper::Rules& rules = by_type_.emplace(type.text(), allow_missing_).first->second;
      add(rules, type);
      add(rules, "*");
    }
  }

  // The batch form, so that messages with a null payload are mapped too.
  void decode(Batch& batch) {
    batch.transform([this, &arena = batch.arena()](Message& message) { return map(message, arena); });
  }
  void encode(Batch& batch) { decode(batch); }

 private:
  Status map(Message& message, Arena& arena) {
    if (ignores_control_ && message.metadata.find("sag.control.type")) return ok();
    const Value type = by_type_.empty() ? Value() : message.metadata["sag.type"];
    const auto own = type.is_string() ? by_type_.find(type.text()) : by_type_.end();
    const bool is_control = message.payload.is_null();
    try {
      (own == by_type_.end() ? for_any_type_ : own->second).apply(message, arena);
    } catch (const Error&) {
      if (!is_control) throw;
    }
    return ok();
  }

  bool allow_missing_ = false;
  bool ignores_control_ = false;
  Value types_;

  TextMap<mapper::Rules> by_type_;
  mapper::Rules for_any_type_{false};
};

CATENA_CODEC(MapperCodec)
