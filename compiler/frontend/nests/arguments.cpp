#include "compiler/frontend/nests/arguments.hpp"

#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/ops/pack.hpp"

namespace tilery::core {
namespace {

bool has_gradients(const Problem& problem) { return problem.op == Operation::batched_gemm_grad; }
bool has_output_list(const Problem& problem) { return problem.batch && !problem.reduce; }

Strided open(const Problem& problem, const Tensor& tensor, int slot, Access access, bool in_list,
             ProgramBuilder& builder) {
  return builder.viewed(
      in_list ? ProgramBuilder::stored(tensor, slot, access, batch_items(problem, builder), Place::address_list)
              : ProgramBuilder::stored(tensor, slot, access),
      tensor.views);
}

Program build(const Problem& problem, ProgramBuilder builder) {
  bool writes = false;
  for (const Tensor& tensor : outputs(problem)) writes = writes || !is_empty(tensor.shape);
  if (has_output_list(problem) && has_empty_batch(problem)) writes = false;
  if (writes) rules_of(problem).build(problem, builder);
  return std::move(builder).finish(ArgumentSlots(problem).total);
}

}  // namespace

ArgumentSlots::ArgumentSlots(const Problem& problem) {
  for (const Input& input : problem.inputs) total += static_cast<int>(input.repeat);
  if (problem.batch && problem.batch->at_call) count = total++;
  tensors = total;
  for (const TensorOption& each : kTensorOptions) total += each.is_argument(problem) ? 1 : 0;
  if (problem.alpha.kind != Scalar::Kind::constant) alpha = total++;
  if (problem.beta.kind != Scalar::Kind::constant) beta = total++;
  out = total;
  total += has_gradients(problem) ? 2 : 1;
  total += problem.sizes.empty() ? 0 : 1;
}

Items batch_items(const Problem& problem, const ProgramBuilder& builder) {
  if (builder.in_shared_loop()) return {};
  const Batch batch = problem.batch.value_or(Batch{});
  return {.count = batch.at_call ? kTypicalBatch : batch.count,
          .count_argument = ArgumentSlots(problem).count,
          .is_batch = true};
}

bool has_empty_batch(const Problem& problem) { return problem.batch == Batch{}; }

void begin_shared_loop(const Problem& problem, ProgramBuilder& builder) {
  std::vector<int> steps;
  for (const Argument& argument : arguments(problem)) {
    const DType listed = argument.form == Argument::Form::address_list ? DType::u64 : argument.tensor.type;
    steps.push_back(argument.form == Argument::Form::single ? 0 : size_of(listed));
  }
  const Items items = batch_items(problem, builder);
  builder.begin_shared_loop({items.count, items.count_argument, !problem.reduce, std::move(steps)});
}

Strided read_input(const Problem& problem, int index, ProgramBuilder& builder) {
  return open(problem, problem.input(index), index, Access::read, problem.batch.has_value(), builder);
}

Strided read_option(const Problem& problem, const TensorOption& option, ProgramBuilder& builder) {
  int slot = ArgumentSlots(problem).tensors;
  for (const TensorOption* each = kTensorOptions.data(); each != &option; ++each)
    slot += each->is_argument(problem) ? 1 : 0;
  Strided data = open(problem, (problem.*option.field).value_or(Tensor{}), slot, Access::read, false, builder);
  data.base.name = name_of(option.option);
  return data;
}

Strided write_output(const Problem& problem, int index, ProgramBuilder& builder) {
  return open(problem, problem.out ? *problem.out : problem.input(index), ArgumentSlots(problem).out + index,
              is_given(problem, Option::beta) ? Access::update : Access::write, has_output_list(problem), builder);
}

std::vector<Tensor> outputs(const Problem& problem) {
  if (problem.out) return {*problem.out};
  if (has_gradients(problem)) return {problem.input(0), problem.input(1)};
  return {packed_bytes(problem)};
}

std::vector<Argument> arguments(const Problem& problem) {
  using Form = Argument::Form;
  const auto form = [](bool in_list) { return in_list ? Form::address_list : Form::single; };
  std::vector<Argument> result;
  result.reserve(problem.inputs.size() + 1);
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    result.push_back({Argument::Role::input, form(problem.batch.has_value()), input_name(problem, i),
                      problem.packed_b && i == 1 ? packed_bytes(problem) : problem.input(i), problem.inputs[i].repeat});
  }
  if (problem.batch && problem.batch->at_call)
    result.push_back({Argument::Role::count, Form::single, "batch", {DType::i64}});
  for (const TensorOption& each : kTensorOptions)
    if (const auto& tensor = problem.*each.field; tensor && each.is_argument(problem))
      result.push_back({each.role, Form::single, name_of(each.option), *tensor});
  const auto add_scalar = [&](const Scalar& scalar, Argument::Role role, std::string_view name) {
    if (scalar.kind == Scalar::Kind::constant) return;
    result.push_back(
        {role, scalar.kind == Scalar::Kind::each ? Form::number_list : Form::single, name, {problem.sum_type()}});
  };
  add_scalar(problem.alpha, Argument::Role::alpha, "alpha");
  add_scalar(problem.beta, Argument::Role::beta, "beta");
  std::string_view name = has_gradients(problem) ? "dA" : "out";
  for (Tensor& tensor : outputs(problem)) {
    result.push_back({Argument::Role::output, form(has_output_list(problem)), name, std::move(tensor)});
    name = "dB";
  }
  if (const int names = problem.sizes.given_count(); names > 0)
    result.push_back({Argument::Role::sizes, Form::single, "sizes", dense_tensor(DType::i64, {names})});
  return result;
}

Work work(const Problem& problem, int64_t batch_at_call) {
  double items = 1;
  if (problem.batch) items = static_cast<double>(problem.batch->at_call ? batch_at_call : problem.batch->count);
  Work result;
  if (rules_of(problem).flops != nullptr) result.flops = items * rules_of(problem).flops(problem);
  for (const Argument& argument : arguments(problem)) {
    const double tensors = argument.form == Argument::Form::single ? static_cast<double>(argument.repeat) : items;
    result.bytes +=
        tensors * static_cast<double>(element_count(argument.tensor.shape)) * bits_of(argument.tensor.type) / 8;
  }
  return result;
}

Program to_nests(const Problem& problem, bool with_labels) {
  return build(problem, ProgramBuilder(problem, with_labels, rules_of(problem).label_name));
}

Program to_reference_nests(const Problem& problem) {
  ProgramBuilder builder(problem);
  builder.keep_sums_whole();
  return build(problem, std::move(builder));
}

}  // namespace tilery::core
