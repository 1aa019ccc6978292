#include "runtime/cache/signature.hpp"

#include <algorithm>
#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"

namespace tilery::core {

static_assert(TILERY_MAX_RANK == kMaxRank);
static_assert(TILERY_ROLE_ZERO_B == static_cast<int>(Argument::Role::zero_b) && TILERY_SIZE(1) == name_code(1));

tilery_result result_of(const Problem& problem) {
  const Tensor output = outputs(problem).front();
  const Ints shape = viewed_shape(output);
  tilery_result result{
      .dtype = static_cast<tilery_dtype>(output.type),
      .rank = static_cast<int>(shape.size()),
      .bytes = has_names(shape) ? 0 : static_cast<size_t>(element_count(shape) * size_of(output.type))};
  std::ranges::copy(shape, result.shape);
  return result;
}

Signature::Signature(const Problem& problem) : result_(result_of(problem)), sizes_(problem.sizes) {
  const Batch batch = problem.batch.value_or(Batch{});
  const int64_t items = batch.at_call ? TILERY_BATCH_ARG : batch.count;
  std::vector<Argument> all = arguments(problem);
  runs_.reserve(all.size());
  size_t end = 0;
  for (Argument& argument : all) {
    end += static_cast<size_t>(argument.repeat);
    Run& run = runs_.emplace_back(Run{end, std::move(argument.tensor)});
    run.argument = {.role = static_cast<tilery_role>(argument.role),
                    .tensor = {.dtype = static_cast<tilery_dtype>(run.tensor.type),
                               .rank = static_cast<int>(run.tensor.shape.size()),
                               .shape = run.tensor.shape.data(),
                               .strides = run.tensor.strides.empty() ? nullptr : run.tensor.strides.data(),
                               .order = static_cast<tilery_order>(run.tensor.order)},
                    .indirect = argument.form == Argument::Form::address_list,
                    .items = argument.form == Argument::Form::single ? 1 : items};
  }
}

tilery_result Signature::result_at(const int64_t* sizes) const {
  const std::span<const int64_t> given(sizes, sizes_.given_count());
  sizes_.check_ranges(given);
  const Ints values = sizes_.values(given);
  tilery_result result = result_;
  int64_t bytes = size_of(static_cast<DType>(result.dtype));
  for (int64_t& extent : std::span(result.shape, result.rank)) {
    if (is_name(extent)) extent = values[name_index(extent)];
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kMaxTensorSize)
      refuse("with ", sizes_.assignments(given), ", the result is past the limit of 2^62 bytes");
  }
  result.bytes = static_cast<size_t>(bytes);
  return result;
}

const tilery_argument* Signature::argument(size_t index) const {
  const auto run = std::ranges::upper_bound(runs_, index, {}, &Run::end);
  return run == runs_.end() ? nullptr : &run->argument;
}

}  // namespace tilery::core
