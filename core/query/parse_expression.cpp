#include <utility>

#include "core/query/parser.hpp"

namespace catena::query {
namespace {

using syntax::Expression;

constexpr size_t deepest_expression = 1000;

std::optional<Time> unit_length(const Token& token) {
  constexpr Time second = 1000, day = 86'400 * second;
  constexpr std::pair<std::string_view, Time> units[] = {
      {"millisec", 1},      {"millisecond", 1},      {"sec", second},         {"second", second},
      {"min", 60 * second}, {"minute", 60 * second}, {"hour", 3600 * second}, {"day", day},
      {"week", 7 * day},    {"month", 30 * day},     {"year", 365 * day}};
  if (token.sort != Token::word) return std::nullopt;
  for (const auto& [name, length] : units) {
    if (equal_ignoring_case(token.text, name) || equal_ignoring_case(token.text, std::string(name) + "s"))
      return length;
  }
  return std::nullopt;
}

Expression node(Op op, Span at, std::vector<Expression> operands) {
  Expression result{op, std::move(at), std::move(operands)};
  for (const Expression& operand : result.operands) result.depth = std::max(result.depth, operand.depth + 1);
  if (result.depth > deepest_expression) {
    throw Mistakes(result.at, fmt::format("this expression is over {} operations deep", deepest_expression));
  }
  return result;
}

template <class... Operands>
Expression node(Op op, Span at, Expression first, Operands... others) {
  std::vector<Expression> operands;
  operands.push_back(std::move(first));
  (operands.push_back(std::move(others)), ...);
  return node(op, std::move(at), std::move(operands));
}

Constant parse_number_literal(Cursor& in, std::string_view sign) {
  const Token& token = in.take();
  std::string digits = std::string(sign) + lower_case(token.text);
  const char suffix = digits.back();
  if (suffix == 'l' || suffix == 'f' || suffix == 'd') digits.pop_back();
  const bool is_whole = digits.find_first_of(".e") == std::string::npos;
  if (suffix == 'l' && !is_whole) throw Mistakes(token.at, "only a whole number can be a long");
  if (suffix == 'f') {
    if (const auto value = parse_number<float>(digits)) return {Type::float32, 0, *value};
  } else if (suffix == 'd' || !is_whole) {
    if (const auto value = parse_number<double>(digits)) return {Type::float64, 0, *value};
  } else if (const auto value = parse_number<int64_t>(digits)) {
    return {suffix == 'l' || !std::in_range<int32_t>(*value) ? Type::int64 : Type::int32, *value};
  }
  throw Mistakes(token.at, fmt::format("the number {} is out of range for its type", quote(token.text)));
}

std::optional<Constant> parse_constant(Cursor& in) {
  if (in.peek().sort == Token::string) return Constant{Type::string, 0, 0, in.take().text};
  if (in.accept("true")) return Constant{Type::boolean, 1};
  if (in.accept("false")) return Constant{Type::boolean, 0};
  if (at_duration(in)) return Constant{Type::int64, parse_duration(in)};
  if (in.peek().sort == Token::number) return parse_number_literal(in, "");
  if ((in.at("-") || in.at("+")) && in.peek(1).sort == Token::number) return parse_number_literal(in, in.take().text);
  return std::nullopt;
}

// These start or end a clause, so meeting one where a value belongs means that the value was left out.
bool at_clause(const Cursor& in) {
  return (in.at("insert") && (in.at("into", 1) || in.at("events", 2))) ||
         ((in.at("group") || in.at("order")) && in.at("by", 1));
}

Expression parse_primary(Cursor& in) {
  const Span start = in.peek().at;
  if (in.accept("(")) {
    Expression inner = parse_expression(in);
    in.expect(")");
    return inner;
  }
  if (auto constant = parse_constant(in)) return {Op::constant, in.since(start), {}, std::move(*constant)};
  if (in.at("-")) in.fail("a value", "to negate, write 0 - x");
  if (at_clause(in) || !(in.at_name() || in.at("#") || in.at("!"))) in.fail("a value");
  return in.at("(", 1) || (in.at(":", 1) && in.at("(", 3)) ? parse_call(in) : parse_attribute(in);
}

Expression parse_unary(Cursor& in) {
  const Cursor::Nested nested(in);
  const Span start = in.peek().at;
  if (in.accept("not")) {
    Expression operand = parse_unary(in);
    return node(Op::logical_not, in.since(start), std::move(operand));
  }
  Expression value = parse_primary(in);
  if (!in.accept("is")) return value;
  if (!in.accept("null")) in.fail("'null'", "to test for a value, write not (x is null)");
  return node(Op::is_null, in.since(start), std::move(value));
}

struct Infix {
  Op op;
  int strength;
};

const Infix* peek_infix(const Cursor& in) {
  static constexpr Infix all[] = {{Op::logical_or, 1},    {Op::logical_and, 2}, {Op::in_table, 3},   {Op::equal, 4},
                                  {Op::not_equal, 4},     {Op::less, 5},        {Op::less_equal, 5}, {Op::greater, 5},
                                  {Op::greater_equal, 5}, {Op::add, 6},         {Op::subtract, 6},   {Op::multiply, 7},
                                  {Op::divide, 7},        {Op::modulo, 7}};
  const auto* found = std::ranges::find_if(all, [&](const Infix& infix) { return in.at(symbol_of(infix.op)); });
  return found == std::end(all) ? nullptr : found;
}

Expression parse_binary(Cursor& in, int weakest) {
  const Span start = in.peek().at;
  Expression left = parse_unary(in);
  for (const Infix* infix = nullptr; (infix = peek_infix(in)) && infix->strength >= weakest;) {
    in.take();
    if (infix->op == Op::in_table) {
      syntax::Name table = in.name("the name of a table");
      left = node(Op::in_table, in.since(start), std::move(left));
      left.name = std::move(table);
    } else {
      Expression right = parse_binary(in, infix->strength + 1);
      left = node(infix->op, in.since(start), std::move(left), std::move(right));
    }
  }
  return left;
}

std::optional<int64_t> parse_index(Cursor& in) {
  if (!in.accept("[")) return std::nullopt;
  const int64_t index = in.accept("last") ? -1 - (in.accept("-") ? parse_count(in) : 0) : parse_count(in);
  in.expect("]");
  return index;
}

}  // namespace

Expression parse_expression(Cursor& in) { return parse_binary(in, 1); }

Expression parse_call(Cursor& in) {
  syntax::Name name = in.name("a name");
  if (in.accept(":")) name.text += ":" + in.name("a name").text;
  name.at = in.since(name.at);
  in.expect("(");
  std::vector<Expression> arguments;
  if (!in.accept("*") && !in.at(")")) arguments = in.list([&] { return parse_expression(in); });
  in.expect(")");
  Expression call = node(Op::call, in.since(name.at), std::move(arguments));
  call.name = std::move(name);
  return call;
}

Expression parse_attribute(Cursor& in) {
  Expression result{Op::attribute, in.peek().at};
  result.name = in.at_name() ? in.name("") : in.at("#") || in.at("!") ? parse_stream_name(in) : in.name("an attribute");
  result.index = parse_index(in);
  if (in.at("#") && in.at_name(1) && (in.at(".", 2) || in.at("[", 2))) {  // Stream#function.attribute
    result.name.text += in.take().text;
    result.name.text += in.take().text;
    parse_index(in);
  }
  if (in.accept(".")) result.stream = std::exchange(result.name, in.name("an attribute"));
  result.at = in.since(result.at);
  return result;
}

int64_t parse_count(Cursor& in) {
  const auto count = in.peek().sort == Token::number ? parse_number<int64_t>(in.peek().text) : std::nullopt;
  if (!count) in.fail("a whole number");
  in.take();
  return *count;
}

bool at_duration(const Cursor& in) { return in.peek().sort == Token::number && unit_length(in.peek(1)); }

Time parse_duration(Cursor& in) {
  if (!at_duration(in)) in.fail("a duration, such as 5 sec");
  const Span start = in.peek().at;
  Time total = 0;
  while (at_duration(in)) {
    Time part = parse_count(in);
    if (__builtin_mul_overflow(part, *unit_length(in.take()), &part) || __builtin_add_overflow(total, part, &total)) {
      throw Mistakes(in.since(start), "this duration is too long");
    }
  }
  return total;
}

}  // namespace catena::query
