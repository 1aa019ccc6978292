#include "compiler/frontend/nests/product.hpp"

#include <algorithm>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/options.hpp"

namespace tilery::core {
namespace {

double constant_in_sums(const Problem& problem, const Scalar& scalar) {
  return problem.input(0).type == DType::f64 ? scalar.value : static_cast<float>(scalar.value);
}

Term scalar_term(const Problem& problem, const Scalar& scalar, int slot, std::string_view name,
                 const ProgramBuilder& builder) {
  Term term{{.base = {.type = sum_type(problem.input(0).type), .index = slot, .name = name}}};
  if (scalar.kind == Scalar::Kind::each) term.data.items.emplace(batch_items(problem, builder)).stride = {1};
  return term;
}

// Then the lowering of copies, which knows how to transpose, can do the work.
bool only_copies(const Nest& nest) {
  return nest.inputs == 1 && nest.epilogue.empty() && std::ranges::count(nest[kOut].strides, 0) == 0;
}

}  // namespace

Ints Contraction::shape() const { return permuted(extents, output); }

std::vector<Size> Contraction::names_outside(const Ints& labels) const {
  Ints seen = permuted(extents, labels);
  std::vector<Size> names;
  for (const int64_t extent : extents)
    if (is_name(extent) && std::ranges::count(seen, extent) == 0) names.push_back(Size::of(seen.emplace_back(extent)));
  return names;
}

double Contraction::flops() const {
  double result = 2;
  for (const int64_t extent : extents) result = extent == 0 ? 0 : result * static_cast<double>(extent);
  return result;
}

bool has_terms(const Problem& problem, const Contraction& contraction) {
  if (problem.alpha.kind == Scalar::Kind::constant && constant_in_sums(problem, problem.alpha) == 0) return false;
  return std::ranges::count(contraction.extents, 0) == 0 && !has_empty_batch(problem);
}

Term broadcast_term(Strided data, const Ints& labels) {
  Ints own(labels.end() - std::ssize(data.shape), labels.end());
  return {std::move(data), std::move(own)};
}

Product open_product(const Problem& problem, const Ints& output_labels, ProgramBuilder& builder, int output) {
  Product product{{write_output(problem, output, builder), output_labels}};
  for (const TensorOption& each : kEpilogueTensors)
    if (problem.*each.field)
      product.epilogue_tensors.push_back(broadcast_term(read_option(problem, each, builder), output_labels));
  return product;
}

// out = act(alpha * sum + beta * out + bias) * mul + add
Nest product_nest(const Problem& problem, Product& product, ProgramBuilder& builder, std::span<Term> further) {
  using Kind = EpilogueOp::Kind;
  const ArgumentSlots slots(problem);
  std::vector<Term>& terms = product.epilogue_tensors;
  const int first = 1 + (product.a ? 1 : 0) + (product.b ? 1 : 0);
  Epilogue epilogue;
  const auto with_scalar = [&](Kind kind, const Scalar& scalar, double neutral, int slot, std::string_view name) {
    if (scalar.kind != Scalar::Kind::constant) {
      epilogue.push_back({kind, first + static_cast<int>(terms.size())});
      terms.push_back(scalar_term(problem, scalar, slot, name, builder));
    } else if (const double value = constant_in_sums(problem, scalar); value != neutral) {
      epilogue.push_back({kind, kNone, value});
    }
  };
  int next_tensor = first;
  if (product.a) with_scalar(Kind::scale, problem.alpha, 1, slots.alpha, "alpha");
  with_scalar(Kind::add_output, problem.beta, 0, slots.beta, "beta");
  if (problem.bias) epilogue.push_back({Kind::add, next_tensor++});
  if (problem.activation != Activation::none)
    epilogue.push_back({.kind = Kind::activate, .activation = problem.activation});
  if (problem.mul) epilogue.push_back({Kind::multiply, next_tensor++});
  if (problem.add) epilogue.push_back({Kind::add, next_tensor++});

  std::ranges::move(further, std::back_inserter(terms));
  Nest nest = builder.sum(product.out, product.a ? &*product.a : nullptr, product.b ? &*product.b : nullptr, terms);
  nest.epilogue = std::move(epilogue);
  if (only_copies(nest)) nest.body = Body::copy;
  return nest;
}

void add_product(const Problem& problem, Product product, ProgramBuilder& builder) {
  Nest nest = product_nest(problem, product, builder);
  builder.add_phase(std::move(nest), std::move(product.summed));
}

void add_contraction(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder) {
  Product product = open_product(problem, contraction.output, builder);
  if (has_terms(problem, contraction)) {
    product.a = {read_input(problem, 0, builder), contraction.inputs[0]};
    product.b = {read_input(problem, 1, builder), contraction.inputs[1]};
    product.summed = contraction.names_outside(contraction.output);
  }
  add_product(problem, std::move(product), builder);
}

}  // namespace tilery::core
