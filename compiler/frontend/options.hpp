// The options of the spec language, in the order in which a canonical line has them.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "compiler/frontend/frontend.hpp"

namespace tilery::core {

enum class Option : uint8_t {
  batch,
  trans_a,
  trans_b,
  packed_b,
  precision,
  group,
  reduce,
  axes,
  perm,
  path,
  shape,
  order,
  axis,
  alpha,
  beta,
  bias,
  act,
  mul,
  add,
  scale_a,
  zero_a,
  scale_b,
  zero_b,
  out
};
constexpr std::array<std::string_view, 24> kOptionNames = {
    "batch", "trans_a", "trans_b", "packed_b", "precision", "group",   "reduce", "axes",
    "perm",  "path",    "shape",   "order",    "axis",      "alpha",   "beta",   "bias",
    "act",   "mul",     "add",     "scale_a",  "zero_a",    "scale_b", "zero_b", "out"};

class OptionSet {
 public:
  constexpr OptionSet() = default;
  constexpr OptionSet(std::initializer_list<Option> options) {
    for (const Option option : options) bits_ |= 1U << static_cast<int>(option);
  }
  constexpr bool has(Option option) const { return (bits_ >> static_cast<int>(option) & 1) != 0; }
  constexpr OptionSet operator|(OptionSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

constexpr OptionSet kProductOptions = {Option::alpha, Option::beta, Option::bias, Option::act,
                                       Option::mul,   Option::add,  Option::out,  Option::precision};
// What a pack shares with its product.
constexpr OptionSet kWeightOptions = {Option::trans_b, Option::precision, Option::group, Option::scale_b,
                                      Option::zero_b};

constexpr std::string_view name_of(Option option) { return kOptionNames[static_cast<int>(option)]; }

// An option whose value is a tensor. That of a zero may be a number instead.
struct TensorOption {
  Option option;
  std::optional<Tensor> Problem::* field;
  Argument::Role role;
  int64_t Problem::* number = nullptr;

  // Packed weights hold their own scales and zeros.
  bool is_argument(const Problem& problem) const {
    return problem.*field && !(problem.packed_b && kWeightOptions.has(option));
  }
};

// In the order of `args`.
inline constexpr std::array<TensorOption, 7> kTensorOptions = {{
    {Option::bias, &Problem::bias, Argument::Role::bias},
    {Option::mul, &Problem::mul, Argument::Role::mul},
    {Option::add, &Problem::add, Argument::Role::add},
    {Option::scale_a, &Problem::scale_a, Argument::Role::scale_a},
    {Option::zero_a, &Problem::zero_a, Argument::Role::zero_a, &Problem::zero_code_a},
    {Option::scale_b, &Problem::scale_b, Argument::Role::scale_b},
    {Option::zero_b, &Problem::zero_b, Argument::Role::zero_b, &Problem::zero_code_b},
}};
// Those that broadcast to the result.
constexpr auto kEpilogueTensors = std::span(kTensorOptions).first<3>();
// The scale and the zero of input 0 or 1.
constexpr auto code_tensors(int input) {
  return std::span(kTensorOptions).subspan(3 + 2 * static_cast<size_t>(input), 2);
}

// Whether the problem differs from the option's default.
bool is_given(const Problem& problem, Option option);

}  // namespace tilery::core
