#include "core/query/expr.hpp"

#include "core/query/catalog.hpp"

namespace catena::query {
namespace {

std::string canonical(const Constant& constant) {
  if (constant.type == Type::string) return fmt::format("{:?}", constant.text);
  if (constant.type == Type::boolean) return constant.integer != 0 ? "true" : "false";
  return is_integer(constant.type) ? fmt::format("{}", constant.integer) : fmt::format("{:#}", constant.real);
}

}  // namespace

std::string canonical(const Expr& expression) {
  const std::vector<Expr>& operands = expression.operands;
  switch (expression.op) {
    case Op::constant:
      return canonical(expression.constant);
    case Op::attribute:
      return expression.name;
    case Op::widen:
      return canonical(operands[0]);
    case Op::call:
      if (expression.callee->name.empty()) return canonical(operands[0]);  // a check, which gives its argument
      return fmt::format("{}({})", expression.callee->name, canonical(operands));
    case Op::logical_not:
      return fmt::format("(not {})", canonical(operands[0]));
    case Op::is_null:
      return fmt::format("({} is null)", canonical(operands[0]));
    case Op::in_table:
      return fmt::format("({} in {})", canonical(operands[0]), expression.name);
    default:
      return fmt::format("({} {} {})", canonical(operands[0]), symbol_of(expression.op), canonical(operands[1]));
  }
}

std::string canonical(const std::vector<Expr>& expressions) {
  std::string text;
  for (const Expr& expression : expressions) text += (text.empty() ? "" : ", ") + canonical(expression);
  return text;
}

bool are_same(const Expr& a, const Expr& b) {
  if (a.op != b.op || a.type != b.type || a.callee != b.callee) return false;
  if (a.op == Op::attribute) return a.column == b.column && a.name == b.name;
  return a.op == Op::constant ? canonical(a) == canonical(b)
                              : (!a.search || a.name == b.name) && std::ranges::equal(a.operands, b.operands, are_same);
}

bool reads(const Expr& expression, size_t begin, size_t end) {
  if (expression.op == Op::attribute) return expression.column >= begin && expression.column < end;
  if (expression.search) end = std::min(end, expression.search->first_stored);
  return std::ranges::any_of(expression.operands, [&](const Expr& operand) { return reads(operand, begin, end); });
}

std::vector<Expr> split(Op op, const Expr& condition) {
  if (condition.op != op) return {condition};
  std::vector<Expr> terms = split(op, condition.operands[0]);
  std::ranges::move(split(op, condition.operands[1]), std::back_inserter(terms));
  return terms;
}

void conjoin(std::optional<Expr>& condition, Expr term) {
  if (!condition) return void(condition = std::move(term));
  Expr both{Op::logical_and, Type::boolean, term.at};
  both.operands.push_back(std::move(*condition));
  both.operands.push_back(std::move(term));
  condition = std::move(both);
}

}  // namespace catena::query
