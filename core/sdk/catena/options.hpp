// A plug-in declares itself once, with spec() and option(). Validation, defaults and help all come from that.
#pragma once

#include <limits>
#include <tuple>
#include <vector>

#include <catena/value.hpp>

namespace catena {

/// A mistake in the configuration. `culprit` is a key or a text from the options: the error points to its line.
class OptionError : public Error {
 public:
  template <class... Args>
  OptionError(Value culprit, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), culprit(culprit) {}
  Value culprit;
};

/// Sets of payload kinds. Text and bytes stand in for each other.
namespace payload {
inline constexpr uint32_t string = 1U << CATENA_TEXT | 1U << CATENA_BYTES;
inline constexpr uint32_t list = 1U << CATENA_LIST;
inline constexpr uint32_t map = 1U << CATENA_MAP;
inline constexpr uint32_t any = ~0U;
inline constexpr uint32_t unchanged = 0;
}  // namespace payload

/// The member's type is bool, an integer, double, std::string, std::string_view, a std::vector of either, or Value.
/// Views and Values stay valid for as long as the plug-in.
template <class Owner, class T>
struct Option {
  catena_option declared;
  T Owner::*member;

  constexpr Option required() const {
    Option result = *this;
    result.declared.required = 1;
    return result;
  }
  constexpr Option range(int64_t minimum, int64_t maximum = INT64_MAX) const {
    Option result = *this;
    result.declared.minimum = minimum;
    result.declared.maximum = std::min(maximum, declared.maximum);
    return result;
  }
  /// `choices` is like "first|last".
  constexpr Option one_of(const char* choices) const {
    Option result = *this;
    result.declared.choices = choices;
    return result;
  }

  static constexpr uint32_t type() {
    if (std::same_as<T, bool>) return CATENA_OPTION_BOOLEAN;
    if (std::integral<T>) return CATENA_OPTION_INTEGER;
    if (std::floating_point<T>) return CATENA_OPTION_REAL;
    if (std::same_as<T, Value>) return CATENA_OPTION_TREE;
    return std::convertible_to<T, std::string_view> ? CATENA_OPTION_TEXT : CATENA_OPTION_TEXTS;
  }

  void assign(Owner& owner, Value options) const {
    const Value value = options[declared.name];
    if (value.is_null()) return;
    T& target = owner.*member;
    if constexpr (type() == CATENA_OPTION_BOOLEAN) target = value.boolean();
    if constexpr (type() == CATENA_OPTION_INTEGER) target = static_cast<T>(value.integer());
    if constexpr (type() == CATENA_OPTION_REAL) target = static_cast<T>(value.real());
    if constexpr (type() == CATENA_OPTION_TEXT) target = value.text();
    if constexpr (type() == CATENA_OPTION_TREE) target = value;
    if constexpr (type() == CATENA_OPTION_TEXTS) {
      target.clear();
      for (const Value& item : value.items()) target.emplace_back(item.text());
    }
  }

  Field current(const Owner& owner, Arena& arena) const {
    const T& value = owner.*member;
    if constexpr (type() == CATENA_OPTION_TEXT) {
      return {declared.name, arena.copy(value)};
    } else if constexpr (type() == CATENA_OPTION_TEXTS) {
      const auto items = arena.allocate<Value>(value.size());
      for (size_t i = 0; i < items.size(); ++i) items[i] = arena.copy(value[i]);
      return {declared.name, Value::list(items)};
    } else {
      return {declared.name, value};
    }
  }
};

/// The member's initial value is the option's default.
template <class Owner, class T>
constexpr Option<Owner, T> option(const char* name, T Owner::*member, const char* help) {
  Option<Owner, T> result{{sizeof(catena_option), name, help, nullptr, Option<Owner, T>::type(), 0, 0, 0}, member};
  if constexpr (std::integral<T>) {
    result.declared.minimum = std::numeric_limits<T>::min();
    result.declared.maximum = static_cast<int64_t>(std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX));
  }
  return result;
}

template <class... Options>
struct Spec {
  const char* name;
  const char* summary;
  std::tuple<Options...> options;
  catena_shape shape = {payload::any, payload::any, CATENA_NO_INPUT, 0, 0, 0, 0};
  uint32_t flags = 0;

  /// The payloads on each side, so that neighbours that cannot fit are found before anything runs.
  constexpr Spec payloads(uint32_t host_side, uint32_t transport_side = payload::unchanged) const {
    Spec result = *this;
    result.shape.host_side = host_side;
    result.shape.transport_side = transport_side;
    return result;
  }
  constexpr Spec stateless() const {
    Spec result = *this;
    result.flags |= CATENA_STATELESS;
    return result;
  }
};

template <class... Options>
constexpr Spec<Options...> spec(const char* name, const char* summary, Options... options) {
  return {name, summary, {options...}};
}

}  // namespace catena
