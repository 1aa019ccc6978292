#include "cli/trial/check.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "cli/trial/tolerance.hpp"
#include "ir/element.hpp"
#include "runtime/tuning/operands.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::cli {
namespace {

using core::DType;
using core::kOut;
using core::Nest;
using core::Place;
using core::Program;

// Each is about a second of the reference's time.
constexpr double kMostTerms = 0x1p27;
constexpr double kMostElements = 0x1p22;

int64_t count_at(const void* address) {
  int64_t count = 0;
  std::memcpy(&count, address, sizeof count);
  return std::max<int64_t>(count, 0);
}

int64_t extent_of(const Nest& nest, int axis, void* const* args) {
  return nest.is_counted(axis) ? count_at(args[nest.count_argument]) : nest.extents[axis];
}

// Of the axes that are reductions, or of the others.
double points_of(const Nest& nest, bool reductions, void* const* args) {
  double points = 1;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.is_reduction(axis) == reductions) points *= static_cast<double>(extent_of(nest, axis, args));
  return points;
}

// Keeps every third step of the longest output axes until the nest is cheap. An odd spacing meets every lane of a
// vector, and counting from the end keeps the tails. Returns whether anything was left out.
bool thin_out(Nest& nest, void* const* args, double runs) {
  constexpr int64_t kSpacing = 3;
  const double most = std::min(kMostElements, kMostTerms / std::max(1.0, points_of(nest, true, args)));
  bool thinned = false;
  while (runs * points_of(nest, false, args) > most) {
    const auto length = [&](int axis) {
      const bool jumps = nest.has(core::kB) && nest[core::kB].jumps_along(axis);
      return nest.is_reduction(axis) || axis == nest.indirect_axis || jumps ? 0 : nest.extents[axis];
    };
    int longest = 0;
    for (int axis = 1; axis < nest.rank(); ++axis)
      if (length(axis) > length(longest)) longest = axis;
    if (nest.rank() == 0 || length(longest) <= kSpacing) break;
    for (core::Operand& operand : nest.operands) {
      operand.offset += (nest.extents[longest] - 1) % kSpacing * operand.strides[longest];
      operand.strides[longest] *= kSpacing;
    }
    nest.extents[longest] = core::ceil_div(nest.extents[longest], kSpacing);
    thinned = true;
  }
  return thinned;
}

// Nothing for a temporary.
void for_each_element(const Nest& nest, const core::Operand& operand, void* const* args,
                      core::FunctionRef<void(std::byte*)> visit) {
  if (operand.place == Place::temporary) return;
  core::Ints shape(nest.rank(), 1);
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.moves(operand, axis)) shape[axis] = extent_of(nest, axis, args);
  const int64_t bases = operand.indirect() ? std::exchange(shape[nest.indirect_axis], 1) : 1;
  void* const* base = args + operand.index;
  if (operand.place == Place::address_list) base = static_cast<void* const*>(*base);
  for (int64_t i = 0; i < bases; ++i) {
    core::for_each_offset(shape, operand.strides, [&](int64_t offset) {
      visit(static_cast<std::byte*>(base[i]) + (operand.offset + offset) * size_of(operand.type));
    });
  }
}

// It bounds each part of a product as an absolute value bounds a real one.
double taxicab(std::complex<double> value) { return std::abs(value.real()) + std::abs(value.imag()); }

bool is_scalar(const Nest& nest, int operand) {
  return std::ranges::any_of(nest.epilogue,
                             [&](const core::EpilogueOp& op) { return op.takes_scalar() && op.operand == operand; });
}

class Checker {
 public:
  Checker(Program program, void* const* args, bool seeded)
      : program_(std::move(program)), args_(args), seeded_(seeded) {
    for (size_t phase = 0; phase < program_.phases.size(); ++phase) {
      const auto steps = static_cast<double>(steps_of(phase));
      for (Nest& nest : program_.phases[phase].nests) {
        const bool is_result = nest[kOut].place != Place::temporary;
        if (is_result) result_.is_sample |= thin_out(nest, args, steps);
        if (nest.body != core::Body::sum) continue;
        // A temporary may add up the items of a batch.
        tolerance_.add_sum(nest, points_of(nest, true, args) * (is_result ? 1 : steps), seeded);
        for (const core::EpilogueOp& op : nest.epilogue) {
          if (op.kind != core::EpilogueOp::Kind::multiply) continue;
          const core::Operand& factors = nest.operands[op.operand];
          for_each_element(nest, factors, args,
                           [&](std::byte* factor) { tolerance_.add_factor(load_element(factors.type, factor)); });
        }
      }
    }
  }

  Checked check(core::FunctionRef<void()> run) {
    const std::string before = gather();
    run();
    const std::string got = gather();
    scatter(before);
    interpret();
    std::vector<Difference> differences = compare_with(got);
    if (differences.empty()) return result_;

    if (tolerance_.has_sums()) {
      scatter(before);
      replace_values([](double value, bool) { return std::abs(value); });
      measure(differences, &Element::magnitude, core::Factors::magnitudes);
      if (tolerance_.quantizes()) measure(differences, &Element::group_magnitude, core::Factors::group_magnitudes);
    }
    drop_allowed(differences, Tolerance::Bound::random_terms);
    if (!differences.empty() && tolerance_.has_sums()) {
      scatter(before);
      // A scalar of 0 stays so, since it shuts out what it multiplies.
      replace_values([](double value, bool is_scalar) {
        if (std::isinf(value)) return 1.0;
        return is_scalar && value == 0 ? 0 : std::max(std::abs(value), 1.0);
      });
      measure(differences, &Element::ceiling, core::Factors::magnitudes);
      drop_allowed(differences, Tolerance::Bound::random_terms);
    }
    result_.needs_worst_case = !differences.empty();
    if (!seeded_) drop_allowed(differences, Tolerance::Bound::worst_case);
    if (differences.empty()) return result_;
    const Element& wrong = differences.front().element;
    throw core::Error(core::Fault::internal, core::text("the result is wrong: an element is ", wrong.got,
                                                        " where the reference has ", wrong.want));
  }

 private:
  struct Difference {
    const std::byte* address;
    Element element;
  };

  // How often the phase runs.
  int64_t steps_of(size_t phase) const {
    const auto& loop = program_.shared_loop;
    if (!loop || !loop->holds(phase)) return 1;
    return loop->count_argument == core::kNone ? loop->count : count_at(args_[loop->count_argument]);
  }

  // Each nest, as often as it runs, with the arguments that it then sees.
  void for_each_run(core::FunctionRef<void(const Nest&, void* const*)> visit) const {
    for (size_t phase = 0; phase < program_.phases.size(); ++phase) {
      std::vector<void*> args(args_, args_ + program_.argument_count);
      for (int64_t step = 0; step < steps_of(phase); ++step) {
        for (size_t i = 0; step > 0 && i < args.size(); ++i)
          args[i] = static_cast<std::byte*>(args[i]) + program_.shared_loop->steps[i];
        for (const Nest& nest : program_.phases[phase].nests) visit(nest, args.data());
      }
    }
  }

  void for_each_output(core::FunctionRef<void(DType, std::byte*)> visit) const {
    for_each_run([&](const Nest& nest, void* const* args) {
      for_each_element(nest, nest[kOut], args, [&](std::byte* element) { visit(nest[kOut].type, element); });
    });
  }

  std::string gather() const {
    std::string bytes;
    for_each_output(
        [&](DType type, std::byte* element) { bytes.append(reinterpret_cast<char*>(element), size_of(type)); });
    return bytes;
  }

  void scatter(const std::string& bytes) const {
    const char* next = bytes.data();
    for_each_output([&](DType type, std::byte* element) {
      std::memcpy(element, std::exchange(next, next + size_of(type)), size_of(type));
    });
  }

  // The results in f16 and in 8 bits are multiplied by `scale`.
  void interpret(double scale = 1, core::Factors factors = core::Factors::values) const {
    Program program = program_;
    for (core::Phase& phase : program.phases)
      for (Nest& nest : phase.nests)
        if (nest.body == core::Body::sum &&
            (nest[kOut].type == DType::f16 || (nest.is_coded() && is_code(nest[kOut].type))))
          nest.epilogue.push_back({.constant = scale});
    const core::Pages temporaries(program.temporary_bytes);
    core::interpret(program, args_, temporaries.data(), factors);
  }

  // The outputs hold the reference's result.
  std::vector<Difference> compare_with(const std::string& got) {
    std::vector<Difference> differences;
    const char* next = got.data();
    for_each_output([&](DType type, std::byte* want) {
      const char* bits = std::exchange(next, next + size_of(type));
      ++result_.elements;
      if (std::memcmp(bits, want, size_of(type)) == 0) return;
      if (tolerance_.has_sums() && is_complex(type)) return compare_parts(type, bits, want, differences);
      add_difference({want, {type, load_element(type, bits), load_element(type, want)}}, differences);
    });
    return differences;
  }

  // Both parts are measured against the same magnitude, which is real and so lies at the element's start.
  void compare_parts(DType type, const char* bits, const std::byte* right, std::vector<Difference>& differences) {
    const std::complex<double> got = load_complex(type, bits);
    const std::complex<double> want = load_complex(type, right);
    if (std::isnan(taxicab(got)) && std::isnan(taxicab(want))) return;
    if (got.real() != want.real()) add_difference({right, {part_type(type), got.real(), want.real()}}, differences);
    if (got.imag() != want.imag()) add_difference({right, {part_type(type), got.imag(), want.imag()}}, differences);
  }

  void add_difference(const Difference& difference, std::vector<Difference>& differences) {
    differences.push_back(difference);
    if (const double error = std::abs(difference.element.got - difference.element.want); std::isfinite(error))
      result_.largest_error = std::max(result_.largest_error, error);
  }

  // In every operand and constant, but for weights with codes or in words. It also drops the activations.
  void replace_values(double (*replacement)(double value, bool is_scalar)) {
    for (core::Phase& phase : program_.phases) {
      for (Nest& nest : phase.nests) {
        std::erase_if(nest.epilogue,
                      [](const core::EpilogueOp& op) { return op.activation != core::Activation::none; });
        for (core::EpilogueOp& op : nest.epilogue)
          op.constant = replacement(taxicab({op.constant, std::exchange(op.imaginary, 0)}), true);
      }
    }
    for_each_run([&](const Nest& nest, void* const* args) {
      for (int index = 0; index < std::ssize(nest.operands); ++index) {
        const DType type = nest.operands[index].type;
        const core::Codes& codes = nest.codes[core::kB];
        if (!is_float(part_type(type)) ||
            (nest.is_coded() && (index == core::kB || index == codes.scale || index == codes.zero)))
          continue;
        const bool scalar = is_scalar(nest, index);
        for_each_element(nest, nest.operands[index], args, [&](std::byte* x) {
          store_element(type, x, replacement(taxicab(load_complex(type, x)), scalar));
        });
      }
    });
  }

  // Sets a field of each element to what the reference now gives for it. An output in f16 or 8 bits cannot hold the
  // range of its sums, so those that overflow are computed again at a smaller scale.
  void measure(std::vector<Difference>& differences, double Element::* field, core::Factors factors) const {
    if (differences.empty()) return;
    const DType type = differences.front().element.type;
    const std::string start = gather();
    bool overflowed = true;
    for (int bits = 0; overflowed && bits < 128; bits += is_code(type) ? 4 : 28) {
      interpret(std::ldexp(1.0, -bits), factors);
      overflowed = false;
      for (auto& [address, element] : differences) {
        if (bits > 0 && !std::isinf(element.*field)) continue;
        double value = load_element(element.type, address);
        if (is_code(type)) value = value == greatest_code(type) ? HUGE_VAL : value + 0.5;
        element.*field = std::ldexp(value, bits);
        overflowed |= (type == DType::f16 || is_code(type)) && std::isinf(value);
      }
      scatter(start);
    }
  }

  void drop_allowed(std::vector<Difference>& differences, Tolerance::Bound bound) const {
    std::erase_if(differences, [&](const Difference& each) { return tolerance_.allows(each.element, bound); });
  }

  Program program_;
  void* const* args_;
  bool seeded_;
  Tolerance tolerance_;
  Checked result_;
};

}  // namespace

Checked check(const Program& program, void* const* args, bool seeded, core::FunctionRef<void()> run) {
  return Checker(program, args, seeded).check(run);
}

}  // namespace tilery::cli
