// No one schedule suits every value of a name. So a nest with names becomes a few versions, each for a range of sizes
// and with values that are typical of it. The scheduler takes each as a phase of its own.
#pragma once

#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// What the scheduler is told of each size.
struct Assumptions {
  explicit Assumptions(const Problem& problem);

  // Takes in the sizes that were derived since.
  Assumptions& follow(const SizeTable& sizes);
  // Gives the names in the size one typical value, at which it is about `value`.
  void aim(const Size& size, double value);
  // Makes the typical strides and derived sizes follow the extents.
  void settle(const SizeTable& sizes);

  Ints typical;
  Ints bounds;
  std::vector<std::pair<int, Size>> pitches;  // for each name that is only a stride, what it is in a dense tensor
};

class Versions {
 public:
  // The sum has no terms where one of `summed` is 0.
  Versions(const SizeTable& sizes, const Assumptions& assumed, const Nest& nest, std::vector<Size> summed);

  // Where the guard holds, these nests do the work, one after another.
  void add_steps(std::vector<Nest> steps, const Guard& guard);
  // Adds the versions for all other calls: several if speed matters, or else one.
  std::vector<Phase> finish(bool for_speed) &&;

 private:
  // A product of the extents of some axes, its largest value in a version, and a typical one.
  struct Range {
    Size size;
    int64_t most = INT64_MAX;
    double typical = 1;
  };

  void add(Nest nest, std::vector<Guard> guards);
  // `weight` is its claim on the kernel's code.
  void add(int weight, const std::vector<Range>& ranges);
  void add_sums();

  const SizeTable& sizes_;
  Assumptions assumed_;
  Nest nest_;
  std::vector<Size> summed_;
  std::vector<Phase> phases_;
  std::vector<Phase> later_steps_;
  bool is_complete_ = false;  // some version so far takes all calls that are left
};

// For copies that write so many elements in all.
std::vector<Phase> versions_of_copies(Phase phase, const Size& elements, const SizeTable& sizes, Assumptions assumed);

}  // namespace tilery::core
