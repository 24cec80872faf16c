// One small function for each operator and type, so that a node of an expression costs a jump and a loop.
#include <cmath>

#include "core/engine/evaluate.hpp"
#include "core/engine/stores/finder.hpp"

namespace catena::engine {
namespace {

using query::Op;

template <class T>
T constant_as(const query::Constant& constant) {
  if constexpr (std::floating_point<T>) return static_cast<T>(constant.real);
  if constexpr (std::integral<T>) return static_cast<T>(constant.integer);
  if constexpr (!std::is_arithmetic_v<T>) return constant.text;
}

// Integers wrap around, as in Java.
template <class Operation>
struct Wrapping {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      return static_cast<T>(Operation()(static_cast<Unsigned>(a), static_cast<Unsigned>(b)));
    } else {
      return Operation()(a, b);
    }
  }
};

struct Quotient {
  template <class T>
  T operator()(T a, T b) const {
    if (b == 0) return 0;
    return std::integral<T> && b == -1 ? Wrapping<std::minus<>>()(T{0}, a) : a / b;
  }
};

struct Remainder {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::integral<T>) return b == 0 || b == -1 ? 0 : a % b;
    if constexpr (std::floating_point<T>) return b == 0 ? 0 : std::fmod(a, b);
  }
};

// The result is null where either operand is.
template <class T, class Operation>
[[gnu::always_inline]] inline Column pairwise(const Expr& node, Evaluator& e) {
  const Column left = e(node.operands[0]);
  const T* const a = left.as<T>();
  if (const Expr& right = node.operands[1]; right.op == Op::constant)
    return {e.each_row([a, b = constant_as<T>(right.constant)](size_t row) { return Operation()(a[row], b); }),
            left.nulls};
  const Column right = e(node.operands[1]);
  return {e.each_row([a, b = right.as<T>()](size_t row) { return Operation()(a[row], b[row]); }),
          e.either(left.nulls, right.nulls)};
}

template <class T, class Operation>
Column arithmetic(const Expr& node, Evaluator& e) {
  return pairwise<T, Wrapping<Operation>>(node, e);
}

// Division by zero gives null.
template <class T, class Operation>
Column division(const Expr& node, Evaluator& e) {
  const Column left = e(node.operands[0]), right = e(node.operands[1]);
  const T *const a = left.as<T>(), *const b = right.as<T>();
  return {e.each_row([a, b](size_t row) { return Operation()(a[row], b[row]); }),
          e.either(e.either(left.nulls, right.nulls), e.each_row([b](size_t row) { return b[row] == 0; }))};
}

// A comparison with null is false, except that `!=` is true.
template <class T, class Test>
Column comparison(const Expr& node, Evaluator& e) {
  return e.truth(pairwise<T, Test>(node, e));
}

const bool* negated(const Evaluator& e, const bool* values) {
  return e.each_row([values](size_t row) { return !values[row]; });
}

template <class T>
Column inequality(const Expr& node, Evaluator& e) {
  return negated(e, comparison<T, std::equal_to<>>(node, e).template as<bool>());
}

Column conjunction(const Expr& node, Evaluator& e) {
  const bool* const left = e.holds(node.operands[0]);
  return e.both(left, e.truth(e.where(left, node.operands[1])));
}

Column disjunction(const Expr& node, Evaluator& e) {
  const bool* const left = e.holds(node.operands[0]);
  return e.either(left, e.truth(e.where(negated(e, left), node.operands[1])));
}

Column negation(const Expr& node, Evaluator& e) { return negated(e, e.holds(node.operands[0])); }

Column null_test(const Expr& node, Evaluator& e) {
  const bool* const nulls = e(node.operands[0]).nulls;
  return nulls ? nulls : e.each_row([](size_t) { return false; });
}

Column membership(const Expr& node, Evaluator& e) { return e.context.memberships.at(node.search.get())->contains(e); }

template <class From>
Column widening(const Expr& node, Evaluator& e) {
  const Column number = e(node.operands[0]);
  return with_number_type(node.type, [&]<class To>(To) {
    return Column(e.each_row([from = number.as<From>()](size_t row) { return static_cast<To>(from[row]); }),
                  number.nulls);
  });
}

template <class T>
Column constant(const Expr& node, Evaluator& e) {
  return e.each_row([value = constant_as<T>(node.constant)](size_t) { return value; });
}

Column call(const Expr& node, Evaluator& e) {
  const Column result = static_cast<const Function*>(node.callee)->run(node, e);
  return result.type == Type::boolean ? e.truth(result) : result;  // as in Siddhi, never a null bool
}

using Kernel = Column (*)(const Expr&, Evaluator&);
using Kernels = std::array<Kernel, static_cast<size_t>(Op::call) + 1>;

// `T` is the type of the first operand, or of a constant.
template <class T>
constexpr Kernels kernels_for() {
  Kernels all{};
  const auto set = [&](Op op, Kernel kernel) { all[static_cast<size_t>(op)] = kernel; };
  if constexpr (is_number(type_of<T>())) {
    set(Op::add, arithmetic<T, std::plus<>>);
    set(Op::subtract, arithmetic<T, std::minus<>>);
    set(Op::multiply, arithmetic<T, std::multiplies<>>);
    set(Op::divide, division<T, Quotient>);
    set(Op::modulo, division<T, Remainder>);
    set(Op::less, comparison<T, std::less<>>);
    set(Op::less_equal, comparison<T, std::less_equal<>>);
    set(Op::greater, comparison<T, std::greater<>>);
    set(Op::greater_equal, comparison<T, std::greater_equal<>>);
    set(Op::widen, widening<T>);
  }
  set(Op::equal, comparison<T, std::equal_to<>>);
  set(Op::not_equal, inequality<T>);
  set(Op::logical_and, conjunction);
  set(Op::logical_or, disjunction);
  set(Op::logical_not, negation);
  set(Op::is_null, null_test);
  set(Op::in_table, membership);
  set(Op::constant, constant<T>);
  set(Op::call, call);
  return all;
}

constexpr Kernels kernels[] = {kernels_for<int32_t>(), kernels_for<int64_t>(), kernels_for<float>(),
                               kernels_for<double>(),  kernels_for<bool>(),    kernels_for<std::string_view>(),
                               kernels_for<Value>()};

}  // namespace

Column Evaluator::compute(const Expr& node) {
  const Type type = node.op >= Op::constant ? node.type : node.operands[0].type;
  return kernels[static_cast<size_t>(type)][static_cast<size_t>(node.op)](node, *this);
}

}  // namespace catena::engine
