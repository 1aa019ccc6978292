#include "tests/support/random_names.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "support/text.hpp"

namespace tilery::test {

using namespace core;

namespace {

class Namer {
 public:
  Namer(NamedProgram& named, uint64_t seed) : named_(named), random_(seed) {}

  void name(Nest& nest) {
    for (int axis = 0; axis < nest.rank(); ++axis) {
      if (axis != nest.indirect_axis && below(3) > 0) name_extent(nest, axis);
      for (Operand& operand : nest.operands) {
        const int64_t stride = operand.strides[axis];
        if (stride == 0 || below(std::abs(stride) == 1 ? 12 : 2) > 0) continue;
        const Size size = add_name(stride, kLargestNamedExtent, stride);
        operand.set_stride(axis, size, typical_);
      }
    }
  }

 private:
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

  Size add_name(int64_t limit, int64_t bound, int64_t typical) {
    named_.limits.push_back(limit);
    bounds_.push_back(bound);
    typical_.push_back(typical);
    return Size::of(named_.program.sizes.add_name(text('s', bounds_.size()), bound));
  }

  void name_extent(Nest& nest, int axis) {
    int64_t factor = std::array{1, 1, 1, 1, 2, 3, 4, 8}[below(8)];
    if (nest.extents[axis] % factor != 0) factor = 1;
    const int64_t limit = nest.extents[axis] / factor;
    const int64_t bound = std::array{limit, limit + below(9), 100 * limit, kLargestNamedExtent}[below(4)];
    const Size size = add_name(limit, std::min(bound, kLargestNamedExtent), 1 + below(below(2) == 0 ? limit : 1000));
    named_.program.sizes[size.names[0]].is_extent = true;
    nest.set_extent(axis, size * factor, typical_, bounds_);
  }

  NamedProgram& named_;
  std::mt19937_64 random_;
  Ints typical_;
  Ints bounds_;
};

Ints boundaries_of(const Program& program, const Plan& plan) {
  Ints all = {0, 1, 2, 4, 8, 16};
  const auto add_loops = [&](const Schedule& schedule) {
    for (const Loop& loop : schedule.loops) all.insert(all.end(), {loop.step, 2 * loop.step});
  };
  for (const PhaseSchedule& schedule : plan) {
    if (const auto* sum = std::get_if<SumSchedule>(&schedule)) add_loops(*sum);
    if (const auto* copy = std::get_if<CopySchedule>(&schedule)) add_loops(*copy);
    if (const auto* group = std::get_if<GroupSchedule>(&schedule))
      for (const GroupSchedule::Member& member : group->members) add_loops(member.schedule);
  }
  for (const Phase& phase : program.phases)
    for (const Guard& guard : phase.guards) {
      const int64_t end = (guard.most == INT64_MAX ? guard.least : guard.most) / guard.sizes.front().factor;
      all.insert(all.end(), {end, end});
    }
  return all;
}

double most_points_at(const Program& program, const Ints& given) {
  const Ints values = program.sizes.values(given);
  double most = 0;
  for (const Phase& phase : program.phases)
    for (const Nest& nest : phase.nests) {
      double points = 1;
      for (int axis = 0; axis < nest.rank(); ++axis) points *= std::max(nest.extent(axis).real_at(values), 1.0);
      most = std::max(most, points);
    }
  return most;
}

}  // namespace

NamedProgram with_names(Program program, uint64_t seed) {
  NamedProgram named = {std::move(program)};
  Namer namer(named, seed);
  for (Phase& phase : named.program.phases)
    for (Nest& nest : phase.nests) namer.name(nest);
  if (!named.limits.empty()) ++named.program.argument_count;
  return named;
}

std::vector<Ints> values_at_boundaries(const NamedProgram& named, const Plan& plan, int count, uint64_t seed,
                                       double most_points) {
  std::mt19937_64 random(seed);
  const Ints boundaries = boundaries_of(named.program, plan);
  const auto draw = [&](int64_t limit) {
    const int64_t near = boundaries[random() % boundaries.size()] + static_cast<int64_t>(random() % 3) - 1;
    // An extent of 0 ends a whole run, so it is rare.
    const bool suits = near <= limit && (near > 0 || (near == 0 && random() % 4 == 0));
    return random() % 5 == 0 ? limit
           : suits           ? near
                             : 1 + static_cast<int64_t>(random() % std::min<int64_t>(limit, 100));
  };
  std::vector<Ints> all;
  for (Ints values = named.limits; std::ssize(all) < count;) {
    if (most_points_at(named.program, values) <= most_points) all.push_back(values);
    for (int name = 0; name < std::ssize(values); ++name)
      if (named.program.sizes[name].is_extent) values[name] = draw(named.limits[name]);
  }
  return all;
}

}  // namespace tilery::test
