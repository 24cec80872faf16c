// Functions for SiddhiQL. A lambda over one event's values becomes a function of a batch, and its C++ types become its
// declaration. docs/writing-a-function.md lists the types.
#pragma once

#include <array>
#include <map>
#include <tuple>

#include <catena/batch.hpp>
#include <catena/function_abi.h>

namespace catena {

/// An argument that may be null.
template <class T>
struct Nullable : std::optional<T> {};

/// All the remaining arguments: one or more, of any type, null or not.
struct Rest : std::span<const Value> {};

using List = std::span<const Value>;
using Map = std::span<const Field>;

/// The app's time, in milliseconds since 1970.
struct Now {
  int64_t milliseconds;
};

/// Where one argument of one event is.
struct Place {
  const catena_call& call;
  size_t row, position;

  bool is_given() const { return position < call.argument_count; }
  const Value& value() const {
    return reinterpret_cast<const Value*>(call.arguments)[row * call.argument_count + position];
  }
  Arena& arena() const { return *static_cast<Arena*>(call.arena); }
};

/// How a parameter of type T is declared and read. One lives for each batch.
template <class T>
struct Argument;

namespace detail {

inline constexpr uint32_t any_type = (2U << CATENA_OBJECT) - 1;

template <class T, uint32_t types, auto get>
struct Plain {
  static constexpr catena_parameter declared{types, 0, nullptr};
  T operator()(Place at) const { return static_cast<T>((at.value().*get)()); }
};

template <class T, uint32_t flags>
inline constexpr catena_parameter with_flags{Argument<T>::declared.types, Argument<T>::declared.flags | flags,
                                             Argument<T>::declared.check};

/// Each thread keeps what it has built, up to a limit, since the texts may come from events.
template <class T>
std::shared_ptr<const T> prepare(std::string_view text) {
  constexpr size_t most_texts = 1024, most_bytes = size_t{256} << 10;
  thread_local std::map<std::string, std::shared_ptr<const T>, std::less<>> built;
  thread_local size_t bytes = 0;
  if (const auto found = built.find(text); found != built.end()) return found->second;
  auto made = std::make_shared<const T>(text);
  if (built.size() == most_texts || bytes + text.size() > most_bytes) built.clear(), bytes = 0;
  bytes += text.size();
  return built.emplace(text, std::move(made)).first->second;
}

template <class T>
const char* check(catena_value constant) noexcept {
  thread_local std::string cause;
  try {
    prepare<T>(Value(constant).text());
    return nullptr;
  } catch (...) {
    return (cause = current_error()).c_str();
  }
}

}  // namespace detail

template <>
struct Argument<int32_t> : detail::Plain<int32_t, 1 << CATENA_INT, &Value::integer> {};
template <>
struct Argument<int64_t> : detail::Plain<int64_t, (2 << CATENA_LONG) - 1, &Value::integer> {};
template <>
struct Argument<float> : detail::Plain<float, 1 << CATENA_FLOAT, &Value::real> {};
template <>
struct Argument<double> : detail::Plain<double, (2 << CATENA_DOUBLE) - 1, &Value::real> {};
template <>
struct Argument<bool> : detail::Plain<bool, 1 << CATENA_BOOL, &Value::boolean> {};
template <>
struct Argument<std::string_view> : detail::Plain<std::string_view, 1 << CATENA_STRING, &Value::text> {};
template <>
struct Argument<List> : detail::Plain<List, 1 << CATENA_OBJECT, &Value::items> {};
template <>
struct Argument<Map> : detail::Plain<Map, 1 << CATENA_OBJECT, &Value::fields> {};

template <>
struct Argument<Value> {
  static constexpr catena_parameter declared{detail::any_type, CATENA_TAKES_NULL, nullptr};
  Value operator()(Place at) const { return at.value(); }
};

template <>
struct Argument<Rest> {
  static constexpr catena_parameter declared = detail::with_flags<Value, CATENA_REPEATED>;
  Rest operator()(Place at) const { return {{&at.value(), at.call.argument_count - at.position}}; }
};

template <class T>
struct Argument<Nullable<T>> {
  static constexpr catena_parameter declared = detail::with_flags<T, CATENA_TAKES_NULL>;
  Argument<T> read;
  Nullable<T> operator()(Place at) { return {at.value().is_null() ? std::nullopt : std::optional<T>(read(at))}; }
};

template <class T>
struct Argument<std::optional<T>> {
  static constexpr catena_parameter declared = detail::with_flags<T, CATENA_OPTIONAL>;
  Argument<T> read;
  std::optional<T> operator()(Place at) { return at.is_given() ? std::optional<T>(read(at)) : std::nullopt; }
};

/// A class that is built from a string, such as a pattern, is built once for each different string.
template <std::constructible_from<std::string_view> T>
struct Argument<const T&> {
  static constexpr catena_parameter declared{1 << CATENA_STRING, 0, detail::check<T>};
  std::string_view text;
  std::shared_ptr<const T> built;

  const T& operator()(Place at) {
    if (const std::string_view next = at.value().text(); !built || next != text) {
      built = detail::prepare<T>(next);
      text = next;
    }
    return *built;
  }
};

template <class T>
struct Argument<const T*> {
  static constexpr catena_parameter declared = detail::with_flags<const T&, CATENA_OPTIONAL>;
  Argument<const T&> read;
  const T* operator()(Place at) { return at.is_given() ? &read(at) : nullptr; }
};

// These two are not written in the query.
template <>
struct Argument<Arena&> {
  static constexpr catena_parameter declared{};
  Arena& operator()(Place at) const { return at.arena(); }
};

template <>
struct Argument<Now> {
  static constexpr catena_parameter declared{};
  Now operator()(Place at) const { return {at.call.clock[at.row]}; }
};

namespace detail {

template <class T>
constexpr uint32_t result_type() {
  if constexpr (requires(T result) { result.has_value(); }) return result_type<typename T::value_type>();
  if (std::same_as<T, bool>) return CATENA_BOOL;
  if (std::integral<T>) return std::is_signed_v<T> && sizeof(T) <= sizeof(int32_t) ? CATENA_INT : CATENA_LONG;
  if (std::floating_point<T>) return std::same_as<T, float> ? CATENA_FLOAT : CATENA_DOUBLE;
  return std::convertible_to<T, std::string_view> ? CATENA_STRING : CATENA_OBJECT;
}

template <class T>
Value to_value(const T& result, [[maybe_unused]] Arena& arena) {
  if constexpr (requires { result.has_value(); }) {
    return result ? to_value(*result, arena) : Value();
  } else if constexpr (std::same_as<T, std::string>) {
    return arena.copy(result);
  } else if constexpr (std::convertible_to<T, List>) {
    return Value::list(result);
  } else if constexpr (std::convertible_to<T, Map>) {
    return Value::map(result);
  } else {
    return result;
  }
}

template <class Lambda, class Method = decltype(&Lambda::operator())>
struct Adapter;

template <class Lambda, class Result, class... Ts, bool is_noexcept>
struct Adapter<Lambda, Result (Lambda::*)(Ts...) const noexcept(is_noexcept)> {
  static constexpr std::array<catena_parameter, sizeof...(Ts)> all{Argument<Ts>::declared...};
  static constexpr size_t hidden = (0 + ... + (Argument<Ts>::declared.types == 0 ? 1 : 0));
  static_assert(std::ranges::is_partitioned(all, [](catena_parameter each) { return each.types == 0; }),
                "Arena& and Now come before the other parameters");

  static constexpr uint32_t result = result_type<Result>();
  static constexpr bool never_fails = is_noexcept && (std::is_arithmetic_v<Result> && ... && std::is_arithmetic_v<Ts>);
  static constexpr uint32_t flags =
      (never_fails ? CATENA_NEVER_FAILS : 0) | ((std::same_as<Ts, Now> || ...) ? CATENA_READS_CLOCK : 0);

  template <size_t... i>
  static void run_rows(catena_call& call, std::index_sequence<i...> /*positions*/) {
    [[maybe_unused]] std::tuple<Argument<Ts>...> read;
    for (size_t row = 0; row < call.rows; ++row) {
      if (call.wanted[row] == 0) continue;
      try {
        call.results[row] =
            to_value(Lambda()(std::get<i>(read)({call, row, i - hidden})...), *static_cast<Arena*>(call.arena));
      } catch (...) {
        call.fail(&call, row, Value(current_error()));
      }
    }
  }
  static void run(catena_call* call) noexcept { run_rows(*call, std::index_sequence_for<Ts...>()); }
};

}  // namespace detail

/// The lambda captures nothing. If it throws, that costs the one event.
template <class Lambda>
constexpr catena_function function(const char* name, const char* parameter_names, const char* summary,
                                   Lambda /*lambda*/) {
  using Adapter = detail::Adapter<Lambda>;
  return {sizeof(catena_function),
          name,
          parameter_names,
          summary,
          Adapter::all.data() + Adapter::hidden,
          Adapter::all.size() - Adapter::hidden,
          Adapter::result,
          Adapter::flags,
          Adapter::run};
}

}  // namespace catena

/// Exports the results of catena::function(...). Once in a library.
#define CATENA_FUNCTIONS(...)                                                                                 \
  extern "C" CATENA_EXPORT const catena_library* catena_functions() {                                         \
    static const catena_function functions[] = {__VA_ARGS__};                                                 \
    static const catena_library library{sizeof library, CATENA_ABI_VERSION, functions, std::size(functions)}; \
    return &library;                                                                                          \
  }
