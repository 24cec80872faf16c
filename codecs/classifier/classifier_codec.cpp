#include <re2/re2.h>

#include <catena/codec.hpp>
#include <catena/path.hpp>

#include "core/support/json.hpp"
#include "core/support/option_tree.hpp"
#include "core/support/text.hpp"

using namespace catena;

namespace {

class Condition {
 public:
  explicit Condition(const Field& written)
      : path_(without_prefix(written.key.text(), "regex:")), expected_(written.value) {
    const bool is_regex = written.key.text().starts_with("regex:");
    if (!expected_.is_string() && (is_regex || !expected_.is_null())) {
      throw OptionError(written.key, "'{}' must be compared with text, not {}", path_.written(),
                        describe(expected_.kind()));
    }
    if (!is_regex) return;
    pattern_ = std::make_unique<RE2>(expected_.text(), RE2::Quiet);
    if (!pattern_->ok()) throw OptionError(expected_, "bad regular expression: {}", pattern_->error());
  }

  bool holds(const Message& message, Arena& arena) const {
    const Value* value = path_.find(message);
    if (!value || expected_.is_null()) return value != nullptr;
    if (value->is_null()) return false;
    const std::string_view text = to_text(*value, arena);
    return pattern_ ? RE2::FullMatch(text, *pattern_) : text == expected_.text();
  }

 private:
  Path path_;
  Value expected_;  // null if any value will do
  std::unique_ptr<RE2> pattern_;
};

struct Rule {
  Value type;
  std::vector<Condition> conditions;
};

}  // namespace

class ClassifierCodec {
 public:
  static constexpr auto spec() {
    return catena::spec("classifierCodec",
                        "Sets sag.type, towards the host, to the first type whose conditions all hold.",
                        option("rules", &ClassifierCodec::written_, "A list of types, each with a list of conditions.")
                            .required())
        .payloads(payload::unchanged)
        .stateless();
  }

  void configure(Context /*context*/) {
    for (const auto& [type, conditions] : rules_of(written_, "rules")) {
      Rule& rule = rules_.emplace_back(Rule{type, {}});
      for (const Field& condition : rules_of(conditions, type)) rule.conditions.emplace_back(condition);
    }
  }

  // The batch form, so that messages with a null payload are classified too.
  void decode(Batch& batch) const {
    batch.transform([this, &arena = batch.arena()](Message& message) {
      const auto holds = [&](const Condition& condition) { return condition.holds(message, arena); };
      const auto rule =
          std::ranges::find_if(rules_, [&](const Rule& each) { return std::ranges::all_of(each.conditions, holds); });
      if (rule != rules_.end()) message.metadata = arena.with(message.metadata, "sag.type", rule->type);
      return ok();
    });
  }

 private:
  Value written_;
  std::vector<Rule> rules_;
};

CATENA_CODEC(ClassifierCodec)
