#include <cmath>
#include <numbers>

#include "core/engine/builtins.hpp"
#include "core/engine/steps.hpp"

namespace catena::engine {
namespace {

using namespace query;

void resolve(Expr& call) {
  for (Expr& operand : call.operands) widen(operand, Type::float64);
}

Schema coordinates(const Expr& call) {
  Schema schema = {{"x", Type::float64}, {"y", Type::float64}, {"z", Type::float64}};
  schema.resize(call.operands.size());
  return schema;
}

void to_cartesian(const Expr& call, Evaluator& e, std::span<Column> added) {
  const Column theta = e(call.operands[0]), rho = e(call.operands[1]);
  const bool* nulls = e.either(theta.nulls, rho.nulls);
  const auto radians = [&](size_t row) { return theta.as<double>()[row] * (std::numbers::pi / 180); };
  added[0] = {e.each_row([&](size_t row) { return rho.as<double>()[row] * std::cos(radians(row)); }), nulls};
  added[1] = {e.each_row([&](size_t row) { return rho.as<double>()[row] * std::sin(radians(row)); }), nulls};
  if (added.size() == 3) added[2] = e(call.operands[2]);
}

}  // namespace

void declare_geometry(Catalog& catalog) {
  static const StreamFunction pol2cart = {
      {Declaration::transform,
       "pol2Cart",
       "Adds x and y (and z), from an angle in degrees and a radius.",
       {{"theta", takes::number}, {"rho", takes::number}, {"z", takes::number, Parameter::optional}},
       resolve,
       coordinates},
      to_cartesian};
  catalog.push_back(&pol2cart);
}

}  // namespace catena::engine
