// The `math` namespace. A null argument gives null.
#include <numbers>

#include "core/engine/functions/adapter.hpp"
#include "core/engine/functions/java.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using Text = std::string_view;

template <double (*compute)(double)>
catena_function of_x(const char* name, const char* summary) {
  return function(name, "x", summary, [](double x) noexcept { return compute(x); });
}

Text digits_of(auto number, int base, Arena& arena) {
  char digits[65];
  return arena.copy(Text(digits, std::to_chars(digits, std::end(digits), number, base).ptr));
}

template <class T, int base>
catena_function in_base(const char* name, const char* summary) {
  return function(name, "x", summary,
                  [](Arena& arena, T x) { return digits_of(std::make_unsigned_t<T>(x), base, arena); });
}

// As Double.toHexString: 0x1.8p1
Text hexadecimal(auto real, Arena& arena) {
  if (!std::isfinite(real)) return java_text(real, arena);
  char digits[32];
  const Text text(digits, std::to_chars(digits, std::end(digits), std::abs(real), std::chars_format::hex).ptr);
  const Text mantissa = text.substr(0, text.find('p')), exponent = text.substr(mantissa.size() + 1);
  return (TextBuilder(arena) << (std::signbit(real) ? "-0x" : "0x") << mantissa << (mantissa.size() == 1 ? ".0p" : "p")
                             << without_prefix(exponent, "+"))
      .view();
}

Text convert_base(Text digits, int32_t from, int32_t to, Arena& arena) {
  if (std::min(from, to) < 2 || std::max(from, to) > 36) throw Error("a base must be from 2 to 36");
  const Text text = without_prefix(digits, "+");
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, from);
  if (error != std::errc() || end != text.end()) throw Error("{} is not a long in base {}", quote(digits), from);
  return digits_of(number, to, arena);
}

template <class T>
catena_function parser(const char* name, const char* summary) {
  return function(name, "text", summary, [](Text text) {
    if (const std::optional<T> number = java_number<T>(text)) return *number;
    throw Error("{} is not a valid {}", quote(text), name_of(type_of<T>()));
  });
}

// Halves go up. Adding 0.5 first would itself round.
template <class T>
T rounded(double x) {
  const double below = std::floor(x);
  return saturated<T>(x - below >= 0.5 ? below + 1 : below);
}

double larger(double x, double y) { return std::isnan(x) || x > y || (x == y && !std::signbit(x)) ? x : y; }

}  // namespace

void declare_math(query::Catalog& catalog) {
  using std::numbers::pi;
  const std::vector functions = {
      of_x<std::fabs>("math:abs", "The absolute value."),
      of_x<std::acos>("math:acos", "The arc cosine, in radians."),
      of_x<std::asin>("math:asin", "The arc sine, in radians."),
      of_x<std::cbrt>("math:cbrt", "The cube root."),
      of_x<std::ceil>("math:ceil", "The least whole number that is not below x."),
      of_x<std::cos>("math:cos", "The cosine of an angle in radians."),
      of_x<std::cosh>("math:cosh", "The hyperbolic cosine."),
      of_x<std::exp>("math:exp", "e to the power x."),
      of_x<std::floor>("math:floor", "The greatest whole number that is not above x."),
      of_x<std::log>("math:ln", "The natural logarithm."),
      of_x<std::log10>("math:log10", "The logarithm to base 10."),
      of_x<std::log2>("math:log2", "The logarithm to base 2."),
      of_x<std::sin>("math:sin", "The sine of an angle in radians."),
      of_x<std::sinh>("math:sinh", "The hyperbolic sine."),
      of_x<std::sqrt>("math:sqrt", "The square root."),
      of_x<std::tan>("math:tan", "The tangent of an angle in radians."),
      of_x<std::tanh>("math:tanh", "The hyperbolic tangent."),
      of_x<std::atan>("math:atan", "The arc tangent, in radians."),
      function("math:atan", "y, x", "The angle of the point (x, y), in radians.",
               [](double y, double x) noexcept { return std::atan2(y, x); }),
      function("math:copySign", "magnitude, sign", "The first number with the sign of the second.",
               [](double magnitude, double sign) noexcept { return std::copysign(magnitude, sign); }),
      function("math:e", "", "The base of natural logarithms.", []() noexcept { return std::numbers::e; }),
      function("math:pi", "", "The ratio of a circle to its diameter.", []() noexcept { return pi; }),
      function("math:getExponent", "x", "The power of two by which x is stored as a double.",
               [](double x) noexcept { return std::isnan(x) ? 1024 : std::clamp(std::ilogb(x), -1023, 1024); }),
      function("math:isInfinite", "x", "Whether x is infinite.", [](double x) noexcept { return std::isinf(x); }),
      function("math:isNan", "x", "Whether x is not a number.", [](double x) noexcept { return std::isnan(x); }),
      function("math:log", "x, base", "The logarithm to a base.",
               [](double x, double base) {
                 if (base == 1) throw Error("there are no logarithms to base 1");
                 return std::log(x) / std::log(base);
               }),
      function("math:max", "x, y", "The larger number.", [](double x, double y) noexcept { return larger(x, y); }),
      function("math:min", "x, y", "The smaller number.", [](double x, double y) noexcept { return -larger(-x, -y); }),
      function("math:power", "x, power", "x to a power.",
               [](double x, double power) noexcept { return std::pow(x, power); }),
      function("math:round", "x", "The nearest int. Halves go up.",
               [](float x) noexcept { return rounded<int32_t>(x); }),
      function("math:round", "x", "The nearest long. Halves go up.",
               [](double x) noexcept { return rounded<int64_t>(x); }),
      function("math:signum", "x", "-1, 0 or 1, by the sign of x.",
               [](double x) noexcept { return int32_t{x > 0} - int32_t{x < 0}; }),
      function("math:toDegrees", "radians", "An angle in degrees.",
               [](double radians) noexcept { return radians * (180 / pi); }),
      function("math:toRadians", "degrees", "An angle in radians.",
               [](double degrees) noexcept { return degrees * (pi / 180); }),
      in_base<int32_t, 2>("math:bin", "The 32 bits in binary, with no leading zeros."),
      in_base<int64_t, 2>("math:bin", "The 64 bits in binary, with no leading zeros."),
      in_base<int32_t, 8>("math:oct", "The 32 bits in octal."),
      in_base<int64_t, 8>("math:oct", "The 64 bits in octal."),
      in_base<int32_t, 16>("math:hex", "The 32 bits in hexadecimal."),
      in_base<int64_t, 16>("math:hex", "The 64 bits in hexadecimal."),
      function("math:hex", "x", "The float in hexadecimal, like 0x1.8p1.",
               [](Arena& arena, float x) { return hexadecimal(x, arena); }),
      function("math:hex", "x", "The double in hexadecimal, like 0x1.8p1.",
               [](Arena& arena, double x) { return hexadecimal(x, arena); }),
      function(
          "math:conv", "digits, fromBase, toBase", "A whole number, rewritten in another base.",
          [](Arena& arena, Text digits, int32_t from, int32_t to) { return convert_base(digits, from, to, arena); }),
      parser<double>("math:parseDouble", "The text as a double. Anything else fails the event."),
      parser<float>("math:parseFloat", "The text as a float. Anything else fails the event."),
      parser<int32_t>("math:parseInt", "The text as an int. Anything else fails the event."),
      parser<int64_t>("math:parseLong", "The text as a long. Anything else fails the event."),
  };
  add_functions(catalog, functions);
}

}  // namespace catena::engine
