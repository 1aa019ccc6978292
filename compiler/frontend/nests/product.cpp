#include "compiler/frontend/nests/product.hpp"

#include <algorithm>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/options.hpp"

namespace tilery::core {
namespace {

// With the constant as the sum's type holds it.
EpilogueOp with_constant(EpilogueOp::Kind kind, const Scalar& scalar, const Problem& problem) {
  const bool is_wide = part_type(problem.sum_type()) == DType::f64;
  const auto in_sums = [&](double part) { return is_wide ? part : static_cast<float>(part); };
  return {.kind = kind, .constant = in_sums(scalar.value), .imaginary = in_sums(scalar.imaginary)};
}

Term scalar_term(const Problem& problem, const Scalar& scalar, int slot, std::string_view name,
                 const ProgramBuilder& builder) {
  Term term{{.base = {.type = problem.sum_type(), .index = slot, .name = name}}};
  if (scalar.kind == Scalar::Kind::each) term.data.items.emplace(batch_items(problem, builder)).stride = {1};
  return term;
}

// Then the lowering of copies, which knows how to transpose, can do the work.
bool only_copies(const Nest& nest) {
  return nest.inputs == 1 && nest.epilogue.empty() && !nest[kA].is_conjugated &&
         std::ranges::count(nest[kOut].strides, 0) == 0;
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

double Contraction::flops(const Problem& problem) const {
  double result = flops_per_term(problem.input(0).type, problem.input(1).type);
  for (const int64_t extent : extents) result = extent == 0 ? 0 : result * static_cast<double>(extent);
  return result;
}

bool has_terms(const Problem& problem, const Contraction& contraction) {
  if (problem.alpha.kind == Scalar::Kind::constant &&
      with_constant(EpilogueOp::Kind::scale, problem.alpha, problem).has_constant(0))
    return false;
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
    } else if (const EpilogueOp op = with_constant(kind, scalar, problem); !op.has_constant(neutral)) {
      epilogue.push_back(op);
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
