#include "cli/trial/tolerance.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "ir/problem/problem.hpp"

namespace tilery::cli {
namespace {

// In unit roundoffs, for a sum of any length. The first is what the manual promises for random terms. The second
// follows from plain chains of at most 2,048 additions, in the accumulators and again over the blocks of K; the rest
// of it is for joining accumulators, and for the reference's own error.
constexpr double kLongSumError = 400;
constexpr double kWorstLongSumError = 4500;
constexpr double kMostExactTerms = 0x1p22;
constexpr double kCurveError = 16;
constexpr double kSteepestCurve = 1.13;
// An element passes through about this many operations that can underflow, besides its terms.
constexpr double kUnderflows = 8;

constexpr double kBf16Roundings = 3 * 0x1p16;  // of two factors and alpha
constexpr double kQuantizationError = 1.0 / 250;

struct Format {
  double unit_roundoff, smallest, largest;
};

Format format_of(core::DType type) {
  constexpr std::array<Format, 4> kFormats = {{{0x1p-53, 0x1p-1074, DBL_MAX},
                                               {0x1p-24, 0x1p-149, FLT_MAX},
                                               {0x1p-11, 0x1p-24, 65504},
                                               {0x1p-8, 0x1p-133, 0x1.fep127}}};
  return is_code(type) ? Format{0, 1, 255} : kFormats.at(static_cast<size_t>(type));
}

}  // namespace

void Tolerance::add_sum(const core::Nest& nest, double terms, bool small_integers) {
  ++sums_;
  // Twice, since the reference may round as often as the kernel.
  const double in_epilogue = 2 * std::max(4.0, static_cast<double>(nest.epilogue.size())) * parts_of(nest.sum_type);
  const double in_terms = small_integers && terms < kMostExactTerms ? 0 : 2 * terms;
  random_error_ += in_epilogue + std::min(in_terms, kLongSumError);
  worst_error_ += in_epilogue + std::min(in_terms, kWorstLongSumError);
  has_codes_ |= nest.is_coded();
  is_complex_ |= is_complex(nest.sum_type);
  quantizes_ |= nest.precision == core::Precision::i8 && !small_integers;
  if (nest.precision == core::Precision::bf16) {
    flushes_ = true;
    random_error_ += kBf16Roundings;
    worst_error_ += kBf16Roundings;
  }
  for (const core::EpilogueOp& op : nest.epilogue)
    has_curve_ |= op.activation == core::Activation::gelu || op.activation == core::Activation::silu;
}

void Tolerance::add_factor(double factor) {
  has_factors_ = true;
  if (std::isfinite(factor)) largest_factor_ = std::max(largest_factor_, std::abs(factor));
}

bool Tolerance::allows(const Element& element, Bound bound) const {
  const auto& [type, got, want, magnitude, ceiling, group_magnitude] = element;
  if (!is_float(type) && !(is_code(type) && has_codes_)) return false;
  if (std::isnan(got) && std::isnan(want)) return true;
  if (!has_sums() || std::isnan(ceiling)) return false;  // a NaN among the inputs must spread
  // Where a product or a partial sum can overflow, the order decides what comes of it.
  if (ceiling > format_of(sum_type(type)).largest / 2) return true;
  if (std::isfinite(magnitude)) return rounding_explains(element, bound);
  if (ceiling == 0) return false;
  // An input is infinite. An activation can make that finite again, and only some problems may turn it into NaN.
  if ((has_codes_ || is_complex_) && !std::isfinite(got) && !std::isfinite(want)) return true;
  const bool may_give_nan = has_codes_ || is_complex_ || has_curve_ || has_factors_ || sums_ > 1;
  return (std::isfinite(got) && std::isfinite(want)) || (may_give_nan && (std::isnan(got) || std::isnan(want)));
}

bool Tolerance::rounding_explains(const Element& element, Bound bound) const {
  const Format out = format_of(element.type);
  const Format sums = format_of(sum_type(element.type));
  // One of the two may just have rounded to infinity.
  const double got = std::clamp(element.got, -out.largest, out.largest);
  const double want = std::clamp(element.want, -out.largest, out.largest);
  double error = (bound == Bound::worst_case ? worst_error_ : random_error_) * sums.unit_roundoff * element.magnitude;
  if (has_curve_)
    error = kSteepestCurve * error + kCurveError * sums.unit_roundoff * std::max(element.magnitude, largest_factor_);
  error += kUnderflows * (flushes_ ? FLT_MIN : sums.smallest) * element.ceiling +
           kQuantizationError * element.group_magnitude;
  return std::abs(got - want) <= error + 2 * out.unit_roundoff * std::abs(want) + out.smallest;
}

}  // namespace tilery::cli
