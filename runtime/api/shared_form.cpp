#include "runtime/api/shared_form.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "compiler/frontend/frontend.hpp"
#include "runtime/api/typed_problem.hpp"
#include "runtime/execute/float_modes.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Up to about these, a run takes less time than a compile: the multiply-adds of a matmul, the elements of an input of
// any other product, and the elements that are moved.
constexpr double kMostTerms = 1 << 22;
constexpr double kMostFactors = 1 << 16;
constexpr double kMostMoved = 1 << 18;
// With this bound, a kernel needs no version for very long sums.
constexpr int64_t kLargestExtent = (1 << 16) - 1;
// Such an axis, as the colours of a pixel, is part of the layout.
constexpr int64_t kLargestFixedExtent = 4;

constexpr auto kNames = [] {
  std::array<std::array<char, 4>, 64> names{};
  for (int index = 0; auto& name : names) {
    name = {'s', static_cast<char>('0' + index / 10), static_cast<char>('0' + index % 10)};
    ++index;
  }
  return names;
}();

bool is_matrix_product(tilery_op op) { return op == TILERY_OP_MATMUL || op == TILERY_OP_BATCHED_GEMM; }

double elements_of(const tilery_tensor& tensor) {
  double elements = 1;
  for (const int64_t extent : std::span(tensor.shape, tensor.rank)) elements *= static_cast<double>(extent);
  return elements;
}

bool is_dense(const tilery_tensor& tensor, tilery_order order) {
  int64_t stride = 1;
  for (int step = 0; step < tensor.rank; ++step) {
    const int axis = order == TILERY_ORDER_F ? step : tensor.rank - 1 - step;
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride) return false;
    stride = wrapping_multiply(stride, std::max<int64_t>(tensor.shape[axis], 1));
  }
  return true;
}

// As a kernel's own constants are rounded, whatever the caller's mode.
float nearest_float(double value) {
  const ScopedFloatModes plain_modes(kDefaultFloatModes);
  const volatile double wide = value;
  const volatile auto narrow = static_cast<float>(wide);
  return narrow;
}

// One kernel then serves all values but those that change its code.
bool becomes_argument(tilery_scalar_source source, std::array<double, 2> parts) {
  const auto [real, imaginary] = parts;
  return source == TILERY_CONSTANT && (imaginary != 0 || (real != 0 && real != 1)) &&
         std::abs(real) + std::abs(imaginary) < 1e38;
}

}  // namespace

// The arrays are written before they are read, and clearing them would slow every call.
// NOLINTNEXTLINE(*-member-init)
SharedForm::SharedForm(const tilery_problem& given) : given_(given), exists_(make()) {}

bool SharedForm::make() {
  const tilery_op op = given_.op;
  if (op == TILERY_OP_PACK || op == TILERY_OP_RESHAPE || op == TILERY_OP_BATCHED_GEMM_GRAD || given_.packed_b ||
      size_count_of(given_) > 0 || is_narrowed(given_) || has_path(given_) || given_.input_count == 0 ||
      given_.input_count > kMostInputs)
    return false;
  problem_ = tilery_problem_of(op, tensors_.data(), given_.input_count);
  std::memcpy(&problem_, &given_, offsetof(tilery_problem, mul));
  problem_.struct_size = sizeof problem_;
  problem_.inputs = tensors_.data();
  problem_.sizes = sizes_.data();
  if (op == TILERY_OP_BATCHED_GEMM && given_.batch > 0) problem_.batch = TILERY_BATCH_ARG;
  if (has_imaginary_scalar(given_)) {
    // Only its own kernel would refuse such a scalar.
    const auto has_parts = [](const tilery_tensor& input) { return is_complex(static_cast<DType>(input.dtype)); };
    if (std::none_of(given_.inputs, given_.inputs + given_.input_count, has_parts)) return false;
    problem_.alpha_imag = given_.alpha_imag;
    problem_.beta_imag = given_.beta_imag;
  }
  if (becomes_argument(given_.alpha_source, scalar(0)))
    problem_.alpha_source = TILERY_ARG, problem_.alpha = 1, problem_.alpha_imag = 0;
  if (becomes_argument(given_.beta_source, scalar(1)))
    problem_.beta_source = TILERY_ARG, problem_.beta = problem_.beta_imag = 0;
  return add_tensors() && problem_.size_count > 0 && is_small();
}

std::array<double, 2> SharedForm::scalar(int which) const {
  const double real = which == 0 ? given_.alpha : given_.beta;
  return {real, !has_imaginary_scalar(given_) ? 0 : which == 0 ? given_.alpha_imag : given_.beta_imag};
}

bool SharedForm::add_tensors() {
  Sides out = {kByValue, kByValue};
  if (is_matrix_product(given_.op) && given_.input_count == 2) {
    const tilery_tensor& a = given_.inputs[0];
    const tilery_tensor& b = given_.inputs[1];
    add(&a, a.rank > 1 && given_.trans_a ? Sides{kK, kM} : Sides{kM, kK});
    add(&b, b.rank > 1 && !given_.trans_b ? Sides{kK, kN} : Sides{kN, kK});
    if (a.rank > 1) out = {out[1], kM};
    if (b.rank > 1) out = {out[1], kN};
  } else {
    for (const tilery_tensor& input : std::span(given_.inputs, given_.input_count)) add(&input, out);
  }
  problem_.bias = add(given_.bias, out, true);
  problem_.mul = add(mul_of(given_), out, true);
  problem_.add = add(add_of(given_), out, true);
  if (given_.out != nullptr && given_.out->rank != TILERY_RESULT_RANK) problem_.out = add(given_.out, out);
  return fits_;
}

const tilery_tensor* SharedForm::add(const tilery_tensor* tensor, Sides sides, bool broadcasts) {
  if (tensor == nullptr) return nullptr;
  const int rank = tensor->rank;
  const bool keeps_shape =
      tensor->view_count == 0 || (tensor->view_count == 1 && tensor->views->kind == TILERY_VIEW_CONJ);
  fits_ = fits_ && tensor->dtype < TILERY_I4 && keeps_shape && axis_count_ + rank <= kMostAxes;
  if (!fits_) return nullptr;
  int64_t* shape = &numbers_[2 * axis_count_];
  axis_count_ += rank;
  for (int axis = 0; axis < rank; ++axis)
    shape[axis] = name_extent(tensor->shape[axis], axis + 2 >= rank ? sides[axis + 2 - rank] : kByValue, broadcasts);
  tilery_tensor& named = tensors_[tensor_count_++] = {tensor->dtype,      rank,         shape, nullptr, tensor->order,
                                                      tensor->view_count, tensor->views};
  name_strides(*tensor, rank == 2 && sides[0] != kByValue && !broadcasts, named, shape + rank);
  return &named;
}

int64_t SharedForm::name_extent(int64_t extent, Side side, bool broadcasts) {
  fits_ = fits_ && extent >= 0 && extent <= kLargestExtent;
  if (side != kByValue) {
    int& name = side_names_[side];
    if (name < 0) name = name_index(new_name(std::array{"m", "k", "n"}[side], extent, true));
    fits_ = fits_ && (values_[name] == extent || (broadcasts && extent == 1));
    return values_[name] == extent ? TILERY_SIZE(name) : extent;
  }
  if (extent <= kLargestFixedExtent) return extent;
  for (uint64_t names = named_by_value_; names != 0; names &= names - 1)
    if (values_[std::countr_zero(names)] == extent) return TILERY_SIZE(std::countr_zero(names));
  named_by_value_ |= uint64_t{1} << problem_.size_count;
  return new_name(nullptr, extent, true);
}

void SharedForm::name_strides(const tilery_tensor& tensor, bool is_matrix, tilery_tensor& named, int64_t* strides) {
  const auto name = [&](int64_t stride) {
    has_negative_stride_ |= stride < 0;
    return new_name(nullptr, stride, false);
  };
  const int64_t* given = tensor.strides;
  // A matrix shares its kernel with the blocks of larger ones.
  if (is_matrix) {
    const int unit = given == nullptr       ? (tensor.order == TILERY_ORDER_F ? 0 : 1)
                     : given[1] == 1        ? 1
                     : given[0] == 1        ? 0
                     : tensor.shape[1] <= 1 ? 1
                     : tensor.shape[0] <= 1 ? 0
                                            : -1;
    for (int axis = 0; axis < 2; ++axis)
      strides[axis] =
          axis == unit ? 1 : name(given != nullptr ? given[axis] : std::max<int64_t>(tensor.shape[unit], 1));
  } else if (given == nullptr) {
    return;
  } else if (const bool by_rows = is_dense(tensor, TILERY_ORDER_C); by_rows || is_dense(tensor, TILERY_ORDER_F)) {
    named.order = by_rows ? TILERY_ORDER_C : TILERY_ORDER_F;
    return;
  } else {
    for (int axis = 0; axis < tensor.rank; ++axis)
      strides[axis] = named.shape[axis] == 1                 ? 0
                      : given[axis] == 0 || given[axis] == 1 ? given[axis]
                                                             : name(given[axis]);
  }
  named.order = TILERY_ORDER_C;
  named.strides = strides;
}

int64_t SharedForm::new_name(const char* name, int64_t value, bool is_extent) {
  const size_t index = problem_.size_count++;
  sizes_[index] = {name != nullptr ? name : kNames[index].data(), is_extent ? kLargestExtent : 0};
  values_[index] = value;
  return TILERY_SIZE(static_cast<int64_t>(index));
}

bool SharedForm::is_small() {
  double work = 0;
  double most = given_.op >= TILERY_OP_COPY ? kMostMoved : kMostFactors;
  if (side_names_[kK] >= 0) {
    const auto side = [&](Side which) {
      return side_names_[which] < 0 ? 1 : static_cast<double>(values_[side_names_[which]]);
    };
    const auto batch =
        static_cast<double>(given_.batch == TILERY_BATCH_ARG ? kTypicalBatch : std::max<int64_t>(given_.batch, 1));
    work = batch * std::max(elements_of(given_.inputs[0]) * side(kN), elements_of(given_.inputs[1]) * side(kM));
    most = kMostTerms;
  } else {
    for (const tilery_tensor& input : std::span(given_.inputs, given_.input_count))
      work = given_.op >= TILERY_OP_COPY ? work + elements_of(input) : std::max(work, elements_of(input));
  }
  work_ = static_cast<int64_t>(std::min(work, most));
  return work <= most;
}

void* const* SharedForm::args(void* const* given) {
  void** next = args_.data();
  const auto pass = [&](size_t count) {
    for (; count > 0; --count) *next++ = *given++;
  };
  const auto pass_scalar = [&](int which, tilery_scalar_source source, tilery_scalar_source shared_source) {
    if (source != TILERY_CONSTANT) return pass(1);
    if (shared_source == TILERY_CONSTANT) return;
    const auto [real, imaginary] = wide_scalars_[which] = scalar(which);
    const bool is_wide = tensors_[0].dtype == TILERY_F64 || tensors_[0].dtype == TILERY_C128;
    if (!is_wide) narrow_scalars_[which] = {nearest_float(real), imaginary == 0 ? 0 : nearest_float(imaginary)};
    *next++ = is_wide ? static_cast<void*>(&wide_scalars_[which]) : &narrow_scalars_[which];
  };
  pass(problem_.input_count);
  if (given_.batch == TILERY_BATCH_ARG) pass(1);
  if (given_.batch > 0) *next++ = const_cast<int64_t*>(&given_.batch);
  for (const tilery_tensor* tensor : {problem_.bias, problem_.mul, problem_.add}) pass(tensor != nullptr ? 1 : 0);
  pass_scalar(0, given_.alpha_source, problem_.alpha_source);
  pass_scalar(1, given_.beta_source, problem_.beta_source);
  pass(1);
  *next = values_.data();
  return args_.data();
}

}  // namespace tilery::core
