#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <vector>

#include "ir/element.hpp"
#include "ir/nest/nest.hpp"

namespace tilery::core {
namespace {

using Complex = std::complex<double>;

// Four real products, without the rescue of infinities that the operator attempts.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
double times(double a, double b) { return a * b; }

template <class T>
double dot(const std::byte* a, int64_t a_stride, const std::byte* b, int64_t b_stride, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    T x;
    T y;
    std::memcpy(&x, a + i * a_stride, sizeof x);
    std::memcpy(&y, b + i * b_stride, sizeof y);
    sum += static_cast<double>(x) * y;
  }
  return sum;
}

int64_t count_at(const void* address) {
  int64_t count = 0;
  std::memcpy(&count, address, sizeof count);
  return count;
}

class NestInterpreter {
 public:
  NestInterpreter(const Nest& nest, void* const* args, void* temporaries, Factors factors)
      : nest_(nest), args_(args), temporaries_(temporaries), factors_(factors), extents_(nest.extents) {
    if (nest.count_argument != kNone) extents_[nest.indirect_axis] = count_at(args[nest.count_argument]);
    for (int axis = 0; axis < nest.rank(); ++axis) {
      (nest.is_reduction(axis) ? reductions_ : output_axes_).push_back(axis);
      if (nest.is_reduction(axis) && extents_[axis] < 1) has_terms_ = false;
    }
  }

  void run() const { write(0, {}); }

 private:
  struct Position {
    std::array<int64_t, kMostOperands> offsets{};
    int64_t indirect_step = 0;
  };

  // An axis with jumps is walked from its index 0 alone.
  Position moved(Position position, int axis, int64_t steps) const {
    for (size_t index = 0; index < nest_.operands.size(); ++index)
      position.offsets[index] += nest_.operands[index].distance(axis, steps);
    if (axis == nest_.indirect_axis) position.indirect_step += steps;
    return position;
  }

  std::byte* base_of(const Operand& operand, const Position& position) const {
    void* base = temporaries_;
    if (operand.place == Place::argument) base = args_[operand.index];
    if (operand.place == Place::argument_run) base = args_[operand.index + position.indirect_step];
    if (operand.place == Place::address_list) base = static_cast<void**>(args_[operand.index])[position.indirect_step];
    return static_cast<std::byte*>(base) + (operand.place == Place::temporary ? operand.index : 0);
  }

  std::byte* address(int index, const Position& position) const {
    const Operand& operand = nest_.operands[index];
    return base_of(operand, position) + (operand.offset + position.offsets[index]) * size_of(operand.type);
  }

  template <class Number>
  Number load(int index, const Position& position) const {
    const Operand& operand = nest_.operands[index];
    if constexpr (std::is_same_v<Number, Complex>) {
      const Complex value = load_complex(operand.type, address(index, position));
      return operand.is_conjugated ? conj(value) : value;
    } else {
      return load_element(operand.type, base_of(operand, position), operand.offset + position.offsets[index]);
    }
  }

  void write(size_t depth, const Position& position) const {
    if (depth < output_axes_.size()) {
      const int axis = output_axes_[depth];
      for (int64_t i = 0; i < extents_[axis]; ++i) write(depth + 1, moved(position, axis, i));
    } else if (nest_.body == Body::sum && is_complex(nest_.sum_type)) {
      store_complex(nest_[kOut].type, address(kOut, position), result<Complex>(position));
    } else if (nest_.body == Body::sum) {
      store_element(nest_[kOut].type, address(kOut, position), result<double>(position));
    } else if (nest_[kOut].type != nest_[kA].type) {
      store_element(nest_[kOut].type, address(kOut, position), load<double>(kA, position));
    } else {
      std::memcpy(address(kOut, position), address(kA, position), size_of(nest_[kOut].type));
    }
  }

  template <class Number>
  Number result(const Position& position) const {
    constexpr Number kZero = 0;
    Number x = !nest_.has(kA) || !has_terms_ ? kZero
               : nest_.is_coded()            ? coded_sum(position)
                                             : sum<Number>(0, position);
    for (const EpilogueOp& op : nest_.epilogue) {
      Number value = op.operand == kNone ? op.constant : load<Number>(op.operand, position);
      if constexpr (std::is_same_v<Number, Complex>) value += Complex(0, op.imaginary);
      switch (op.kind) {
        case EpilogueOp::Kind::scale:
          x = value == kZero ? kZero : times(value, x);
          break;
        case EpilogueOp::Kind::add_output:
          x += value == kZero ? kZero : times(value, load<Number>(kOut, position));
          break;
        case EpilogueOp::Kind::add:
          x += value;
          break;
        case EpilogueOp::Kind::accumulate:
          x = add_compensated(x + value, load<Number>(kOut, position), address(op.operand, position));
          break;
        case EpilogueOp::Kind::multiply:
          x = times(x, value);
          break;
        case EpilogueOp::Kind::activate:
          x = activate(op.activation, std::real(x));
      }
    }
    return x;
  }

  double add_compensated(double addend, double before, std::byte* residual) const {
    const DType type = part_type(nest_.sum_type);
    const double total = rounded(type, before + addend);
    const double error = addend - (total - before);
    store_element(type, residual, std::isfinite(error) ? error : 0);
    return total;
  }
  Complex add_compensated(Complex addend, Complex before, std::byte* residual) const {
    return {add_compensated(addend.real(), before.real(), residual),
            add_compensated(addend.imag(), before.imag(), residual + size_of(part_type(nest_.sum_type)))};
  }

  // Only the operands of one input are moved, which is several times faster.
  double factor(Role role, const Position& start, int64_t step) const {
    const auto element = [&](int index) {
      const Operand& operand = nest_.operands[index];
      return load_element(operand.type, base_of(operand, start),
                          operand.offset + start.offsets[index] + operand.distance(nest_.rank() - 1, step));
    };
    const Codes& codes = nest_.codes[role];
    const double zero = codes.zero == kNone ? codes.zero_code : element(codes.zero);
    const double scale = codes.scale == kNone ? 1 : element(codes.scale);
    if (factors_ == Factors::values) return (element(role) - zero) * scale;
    return (std::abs(element(role)) + std::abs(zero)) * std::abs(scale);
  }

  double coded_sum(const Position& start) const {
    const int64_t steps = extents_.back();
    const int64_t group = nest_.group > 0 ? nest_.group : steps;
    double total = 0;
    for (int64_t first = 0; first < steps; first += group) {
      double largest = 0;
      double b_alone = 0;
      for (int64_t step = first; step < std::min(first + group, steps); ++step) {
        const double a = factor(kA, start, step);
        const double b = factor(kB, start, step);
        largest = std::max(largest, a);
        b_alone += b;
        if (factors_ != Factors::group_magnitudes) total += a * b;
        if (nest_.sum_type == DType::i32 && std::abs(total) > 0x1p50) total = std::fmod(total, 0x1p32);
      }
      if (factors_ == Factors::group_magnitudes) total += largest * b_alone;
    }
    return total;
  }

  template <class Number>
  Number sum(size_t depth, const Position& position) const {
    if (depth < reductions_.size()) return sum<Number>(depth, position, extents_[reductions_[depth]]);
    const auto a = load<Number>(kA, position);
    return nest_.has(kB) ? times(a, load<Number>(kB, position)) : a;
  }

  // Over `count` steps of a reduction. Long ones are summed pairwise, to stay more accurate than any f64 kernel.
  template <class Number>
  Number sum(size_t depth, const Position& position, int64_t count) const {
    constexpr int64_t kLongestChain = 256;
    const int axis = reductions_[depth];
    if (const int64_t half = count / 2; count > kLongestChain)
      return sum<Number>(depth, position, half) + sum<Number>(depth, moved(position, axis, half), count - half);
    // Checking a large product would take minutes without this short cut.
    if (const DType type = nest_[kA].type; depth + 1 == reductions_.size() && axis != nest_.indirect_axis &&
                                           nest_.has(kB) && nest_[kB].type == type && type == nest_.sum_type &&
                                           is_float(type)) {
      return (type == DType::f64 ? dot<double>
                                 : dot<float>)(address(kA, position), nest_[kA].strides[axis] * size_of(type),
                                               address(kB, position), nest_[kB].strides[axis] * size_of(type), count);
    }
    Number total = 0;
    for (int64_t i = 0; i < count; ++i) total += sum<Number>(depth + 1, moved(position, axis, i));
    return total;
  }

  const Nest& nest_;
  void* const* args_;
  void* temporaries_;
  Factors factors_;
  std::vector<int64_t> extents_;
  std::vector<int> output_axes_;
  std::vector<int> reductions_;
  bool has_terms_ = true;
};

}  // namespace

void interpret(const Program& program, void* const* args, void* temporaries, Factors factors) {
  Ints values(program.sizes.given_count());
  if (!values.empty()) std::memcpy(values.data(), args[program.argument_count - 1], values.size() * sizeof(int64_t));
  values = program.sizes.values(values);
  const auto run = [&](size_t first, size_t end, void* const* with) {
    for (size_t phase = first; phase < end; ++phase) {
      if (!runs_at(program, phase, values)) continue;
      for (const Nest& nest : program.phases[phase].nests) {
        if (!nest.has_names()) {
          NestInterpreter(nest, with, temporaries, factors).run();
        } else if (const Nest fixed = with_values(nest, values); std::ranges::count(fixed.extents, 0) == 0) {
          NestInterpreter(fixed, with, temporaries, factors).run();
        }
      }
    }
  };
  if (!program.shared_loop) {
    run(0, program.phases.size(), args);
    return;
  }
  const SharedLoop& loop = *program.shared_loop;
  run(0, loop.first_phase, args);
  std::vector<void*> item_args(args, args + program.argument_count);
  for (int64_t left = loop.count_argument == kNone ? loop.count : count_at(args[loop.count_argument]); left > 0;
       --left) {
    run(loop.first_phase, loop.end_phase, item_args.data());
    for (size_t i = 0; i < item_args.size(); ++i) item_args[i] = static_cast<std::byte*>(item_args[i]) + loop.steps[i];
  }
  run(loop.end_phase, program.phases.size(), args);
}

}  // namespace tilery::core
