#include "tests/support/random_nest.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "compiler/compiler.hpp"

namespace tilery::test {

using namespace core;

namespace {

constexpr int64_t kMostTerms = 40'000;

class SumMaker {
 public:
  explicit SumMaker(uint64_t seed) : random_(seed) {}

  Program make_complex() {
    nest_.sum_type = one_of({DType::c64, DType::c128});
    nest_.inputs = one_of({2, 2, 2, 2, 2, 2, 2, 2, 1, 0});
    add_axes(nest_.inputs);
    const int real_input = nest_.inputs == 2 && chance(30) ? one_of({kA, kB}) : kNone;
    for (int role = kOut; role <= nest_.inputs; ++role) {
      add_operand(role == real_input ? part_type(nest_.sum_type) : nest_.sum_type);
      nest_.operands.back().is_conjugated = role != kOut && role != real_input && chance(30);
    }
    using Kind = EpilogueOp::Kind;
    for (const Kind kind : {Kind::scale, Kind::add_output}) {
      if (chance(40) || (kind == Kind::scale && nest_.inputs == 0)) continue;
      const auto [real, imaginary] = one_of<std::pair<double, double>>({{1, 0}, {-2, 0}, {0, 1}, {1, -0.5}});
      nest_.epilogue.push_back(chance(30) ? EpilogueOp{kind, add_operand(nest_.sum_type, true)}
                                          : EpilogueOp{.kind = kind, .constant = real, .imaginary = imaginary});
    }
    for (const Kind kind : {Kind::add, Kind::multiply, Kind::add})
      if (chance(25))
        nest_.epilogue.push_back({kind, add_operand(chance(40) ? part_type(nest_.sum_type) : nest_.sum_type)});
    return finish();
  }

  Program make() {
    const bool wide = chance(30);
    const bool mixed = !wide && chance(35);
    const auto any_type = [&] {
      return wide ? DType::f64 : mixed ? one_of({DType::f32, DType::f16, DType::bf16}) : DType::f32;
    };
    const int inputs = one_of({2, 2, 2, 2, 2, 2, 2, 2, 1, 0});
    add_axes(inputs);
    nest_.inputs = inputs;
    nest_.sum_type = wide ? DType::f64 : DType::f32;
    for (int role = kOut; role <= inputs; ++role) add_operand(any_type());
    using Kind = EpilogueOp::Kind;
    const auto with_tensor = [&](Kind kind) { nest_.epilogue.push_back({kind, add_operand(any_type())}); };
    const auto with_scalar = [&](Kind kind, double constant) {
      nest_.epilogue.push_back(chance(30) ? EpilogueOp{kind, add_operand(nest_.sum_type, true)}
                                          : EpilogueOp{kind, kNone, constant});
    };
    if (inputs > 0 && chance(60)) with_scalar(Kind::scale, one_of({-1.0, 0.5}));
    if (chance(60)) with_scalar(Kind::add_output, one_of({1.0, -2.0}));
    if (chance(30)) with_tensor(Kind::add);
    if (chance(30))
      nest_.epilogue.push_back(
          {.kind = Kind::activate,
           .activation = one_of({Activation::relu, Activation::relu6, Activation::gelu, Activation::silu})});
    if (chance(20)) with_tensor(Kind::multiply);
    if (chance(20)) with_tensor(Kind::add);
    return finish();
  }

 private:
  Program finish() {
    if (nest_.indirect_axis != kNone && chance(50)) nest_.count_argument = arguments_++;
    return canonicalize(Program{{{{nest_}}}, arguments_});
  }
  bool chance(uint64_t percent) { return random_() % 100 < percent; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void add_axes(int inputs) {
    constexpr unsigned kInOut = 1 << kOut, kInA = 1 << kA, kInB = 1 << kB;
    int64_t terms = 1;
    for (int axis = one_of({0, 1, 2, 3, 3, 3, 3, 3, 4, 4, 5, 6}); axis > 0; --axis) {
      unsigned movers = one_of({kInOut | kInA, kInOut | kInB, kInA | kInB});
      if (chance(60)) movers = std::array{kInOut | kInA, kInOut | kInB, kInA | kInB}[axis % 3];
      if (chance(20)) movers = one_of({kInOut | kInA | kInB, kInOut | kInA | kInB, kInOut, kInA, kInB, 0U});
      if (inputs == 0) movers = kInOut;
      const auto any_extent = static_cast<int64_t>(2 + random_() % one_of({4, 16, 40, 90}));
      const int64_t extent =
          std::min(chance(25) ? one_of({8, 16, 32, 48}) : any_extent, std::max<int64_t>(kMostTerms / terms, 2));
      terms *= extent;
      nest_.extents.push_back(extent);
      movers_.push_back(movers);
    }
    if (inputs > 0 && terms < kMostTerms / 2 && chance(25)) {
      nest_.indirect_axis = nest_.rank();
      nest_.extents.push_back(one_of({1, 2, 5, 6}));
      movers_.push_back(one_of({kInOut | kInA | kInB, kInA | kInB}));
    }
  }

  // Returns its place in the list.
  int add_operand(DType type, bool is_scalar = false) {
    const int role = static_cast<int>(nest_.operands.size());
    Operand operand = {.type = type,
                       .index = arguments_++,
                       .strides = std::vector<int64_t>(nest_.rank()),
                       .name = is_scalar ? "scalar" : "tensor"};
    std::vector<int> axes(nest_.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::shuffle(axes, random_);
    int64_t stride = !is_scalar && chance(10) ? 2 : 1;
    for (const int axis : axes) {
      const bool in_out = (movers_[axis] & 1 << kOut) != 0;
      const bool moves = role <= nest_.inputs ? (movers_[axis] & 1 << role) != 0
                                              : in_out && (!is_scalar || axis == nest_.indirect_axis) && chance(60);
      if (!moves) continue;
      if (role <= nest_.inputs && axis == nest_.indirect_axis) {
        operand.place = Place::address_list;
        continue;
      }
      operand.strides[axis] = !is_scalar && chance(8) ? -stride : stride;
      stride = stride * nest_.extents[axis] + one_of({0, 0, 0, 1, 5});
    }
    nest_.operands.push_back(operand);
    return role;
  }

  std::mt19937_64 random_;
  Nest nest_ = {.body = Body::sum};
  std::vector<unsigned> movers_;  // for each axis, a bit for each role that moves along it
  int arguments_ = 0;
};

}  // namespace

Program random_sum(uint64_t seed) { return SumMaker(seed).make(); }
Program random_complex_sum(uint64_t seed) { return SumMaker(seed).make_complex(); }

Plan random_plan(const Program& program, const Target& target, uint64_t seed) {
  std::mt19937_64 random(seed);
  Plan plan;
  for (const Phase& phase : program.phases) {
    const std::vector<PhaseSchedule> candidates = candidate_schedules(phase, target);
    PhaseSchedule schedule = candidates[random() % candidates.size()];
    for (uint64_t changes = random() % (uint64_t{2} << random() % 6); changes > 0; --changes)
      schedule = mutate(phase, schedule, target, random());
    plan.push_back(std::move(schedule));
  }
  return plan;
}

}  // namespace tilery::test
