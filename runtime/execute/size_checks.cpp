#include "runtime/execute/size_checks.hpp"

#include <algorithm>
#include <array>

#include "compiler/frontend/frontend.hpp"
#include "runtime/execute/address_checks.hpp"
#include "runtime/execute/float_modes.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// In bytes. So many axes that reach this far still lie within the limit.
constexpr int64_t kPlainReach = kMaxTensorSize / kMaxRank / 2;

int64_t value_of(int64_t number_or_name, const int64_t* values) {
  return is_name(number_or_name) ? values[name_index(number_or_name)] : number_or_name;
}

bool multiply_plainly(int64_t a, int64_t b, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product >= -kPlainReach && product <= kPlainReach;
}

}  // namespace

SizeChecks::SizeChecks(const Problem& problem) : problem_(problem) {
  for (int index = 0; index < problem.sizes.given_count(); ++index)
    bounds_.push_back(problem.sizes[index].is_extent ? problem.sizes[index].bound : -1);
  uint32_t first = 0;
  for (const Argument& argument : arguments(problem)) {
    const Tensor& tensor = argument.tensor;
    if (argument.role == Argument::Role::count) count_argument_ = static_cast<int>(first);
    Operand operand = {first, first + static_cast<uint32_t>(argument.repeat), static_cast<uint32_t>(axes_.size())};
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
      axes_.push_back({tensor.shape[axis], tensor.strides.empty() ? 0 : tensor.strides[axis]});
    operand.end_axis = static_cast<uint32_t>(axes_.size());
    operand.element_bytes = size_of(tensor.type);
    operand.is_4_bit = is_4_bit(tensor.type);
    operand.has_strides = !tensor.strides.empty();
    operand.is_list = argument.form != Argument::Form::single;
    operands_.insert(argument.role == Argument::Role::output ? operands_.begin() + static_cast<int64_t>(outputs_++)
                                                             : operands_.end(),
                     operand);
    sizes_argument_ = first;
    first = operand.end;
  }
}

size_t SizeChecks::resident_bytes() const {
  // The problem takes several times the room of its axes.
  return sizeof *this + 4 * (axes_.capacity() * sizeof(Axis) + operands_.capacity() * sizeof(Operand)) +
         problem_.sizes.count() * sizeof(NamedSize);
}

[[gnu::flatten]] void SizeChecks::check(void* const* args) const {
  const auto* given = static_cast<const int64_t*>(args[sizes_argument_]);
  if (given == nullptr) refuse("args[", sizes_argument_, "] (sizes) is a null address");
  for (size_t index = 0; index < bounds_.size(); ++index)
    if (static_cast<uint64_t>(given[index]) > static_cast<uint64_t>(bounds_[index])) return check_as_fixed(args);
  const SizeTable& sizes = problem_.sizes;
  std::array<int64_t, 8> few;  // NOLINT(*-member-init)
  Ints many;
  const int64_t* values = given;
  if (sizes.count() > sizes.given_count()) {
    if (sizes.count() > std::ssize(few)) many.resize(sizes.count());
    int64_t* all = many.empty() ? few.data() : many.data();
    sizes.evaluate({given, bounds_.size()}, {all, static_cast<size_t>(sizes.count())});
    values = all;
  }
  if (!are_plainly_right(args, values)) check_as_fixed(args);
}

bool SizeChecks::are_plainly_right(void* const* args, const int64_t* values) const {
  if (count_argument_ != kNone &&
      (args[count_argument_] == nullptr || *static_cast<const int64_t*>(args[count_argument_]) < 0))
    return false;
  for (const Operand& output : std::span(operands_).first(outputs_)) {
    Footprint written{};
    if (!measure(output, values, written) || (output.has_strides && !has_distinct_elements(output, values)))
      return false;
    const auto start = reinterpret_cast<uintptr_t>(args[output.first]);
    if (start == 0 && written.end != 0) return false;
    for (const Operand& operand : operands_) {
      if (&operand == &output) continue;
      Footprint read{};
      if (!measure(operand, values, read)) return false;
      // The addresses that are refused start `lead` before the output.
      const bool are_dense = read.may_be_dense && written.may_be_dense;
      const uintptr_t lead = are_dense ? read.end - written.begin - 1 : 0;
      const uintptr_t span = written.end == 0 ? 0 : are_dense ? lead + written.end - read.begin : 1;
      for (size_t index = operand.first; index < operand.end && read.end != 0; ++index)
        if (const auto address = reinterpret_cast<uintptr_t>(args[index]);
            address == 0 || address - start + lead < span)
          return false;
    }
  }
  return true;
}

bool SizeChecks::measure(const Operand& operand, const int64_t* values, Footprint& footprint) const {
  int64_t bytes = operand.element_bytes;
  bool is_empty = false;
  footprint = {0, bytes};
  for (uint32_t index = operand.first_axis; index < operand.end_axis; ++index) {
    const int64_t extent = value_of(axes_[index].extent, values);
    is_empty |= extent == 0;
    if (extent <= 1) continue;
    if (!multiply_plainly(bytes, extent, bytes)) return false;
    if (!operand.has_strides) continue;
    int64_t reach = 0;
    if (!multiply_plainly((extent - 1) * operand.element_bytes, value_of(axes_[index].stride, values), reach))
      return false;
    (reach < 0 ? footprint.begin : footprint.end) += reach;
  }
  if (!operand.has_strides) footprint.end = bytes;
  footprint.may_be_dense = !operand.is_list && bytes >= footprint.end - footprint.begin;
  if (operand.is_4_bit) footprint = {footprint.begin >> 1, (footprint.end + 1) >> 1, footprint.may_be_dense};
  if (is_empty) footprint = {};
  return true;
}

// Each stride exceeds the reach of the smaller ones.
bool SizeChecks::has_distinct_elements(const Operand& operand, const int64_t* values) const {
  const auto axes = std::span(axes_).first(operand.end_axis).subspan(operand.first_axis);
  for (const Axis& axis : axes) {
    if (value_of(axis.extent, values) <= 1) continue;
    const int64_t stride = std::abs(value_of(axis.stride, values));
    int64_t reach = 0;
    for (const Axis& other : axes) {
      const int64_t steps = value_of(other.extent, values) - 1;
      if (steps <= 0 || &other == &axis) continue;
      if (const int64_t own = std::abs(value_of(other.stride, values)); own <= stride) reach += own * steps;
    }
    if (reach >= stride) return false;
  }
  return true;
}

[[gnu::noinline]] void SizeChecks::check_as_fixed(void* const* args) const {
  const ScopedFloatModes plain_modes(kDefaultFloatModes);
  AddressChecks(with_values(problem_, {static_cast<const int64_t*>(args[sizes_argument_]), bounds_.size()}))
      .check(args);
}

}  // namespace tilery::core
