// What happens to a sum on its way to the output: a short list of operations on one value, x.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tilery::core {

constexpr int kNone = -1;

enum class Activation : uint8_t { none, relu, relu6, gelu, silu };

constexpr std::string_view name_of(Activation activation) {
  return std::array<std::string_view, 5>{"none", "relu", "relu6", "gelu", "silu"}[static_cast<int>(activation)];
}

struct EpilogueOp {
  // The first two take a scalar s, and where it is 0 their product is 0, even of NaN. A constant s is never 0. One that
  // is an operand has the sum's type, and moves only along an indirect axis that is no reduction.
  enum class Kind : uint8_t {
    scale,       // x = s * x
    add_output,  // x += s * the old output; only scales and additions come before it
    add,         // x += operand, or the constant
    accumulate,  // x += the old output + operand; the operand then takes the rounding error of that addition
    multiply,    // x *= operand
    activate,    // x = activation(x)
  };
  Kind kind = Kind::scale;
  int operand = kNone;  // its place in the nest's list; it never moves along a reduction
  double constant = 1;  // where there is no operand
  Activation activation = Activation::none;
  double imaginary = 0;  // the other part of a complex constant

  bool has_constant(double value) const { return operand == kNone && constant == value && imaginary == 0; }
  bool takes_scalar() const { return kind == Kind::scale || kind == Kind::add_output; }
  bool adds() const { return kind == Kind::add_output || kind == Kind::add; }
  // The vector registers that it needs besides the accumulators.
  int registers() const { return kind == Kind::add_output || kind == Kind::accumulate ? 2 : 1; }
  bool operator==(const EpilogueOp&) const = default;
};

using Epilogue = std::vector<EpilogueOp>;

inline bool reads_output(const Epilogue& epilogue) {
  return std::ranges::count(epilogue, EpilogueOp::Kind::add_output, &EpilogueOp::kind) > 0;
}

// A sum that is blocked along K leaves partial sums in memory. The leading scales then apply to every block, the
// additions after them to the first block, and the rest to the last.
struct EpilogueParts {
  explicit EpilogueParts(const Epilogue& epilogue) {
    const auto scales_end =
        std::ranges::find_if(epilogue, [](const EpilogueOp& op) { return op.kind != EpilogueOp::Kind::scale; });
    const auto additions_end = std::ranges::find_if_not(scales_end, epilogue.end(), &EpilogueOp::adds);
    every_block = {epilogue.begin(), scales_end};
    first_block = {scales_end, additions_end};
    last_block = {additions_end, epilogue.end()};
  }

  std::span<const EpilogueOp> every_block;
  std::span<const EpilogueOp> first_block;
  std::span<const EpilogueOp> last_block;
};

}  // namespace tilery::core
