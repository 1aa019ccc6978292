// A long sum with a small output gives threads too little to share. So it is cut into parts that the problem alone
// fixes, which are summed on their own and then added in order: the bits do not depend on the threads.
#pragma once

#include <optional>
#include <vector>

#include "compiler/frontend/nests/versions.hpp"
#include "ir/nest/nest.hpp"

namespace tilery::core {

class SumInParts {
 public:
  // Nothing for a nest that is better left whole.
  static std::optional<SumInParts> of(const Nest& nest);

  // Of the temporary that holds the parts' sums.
  int64_t elements() const { return slots() * outputs_; }
  // The parts, what is left over if anything, and their addition with the epilogue.
  std::vector<Nest> nests(Operand temporary, SizeTable& sizes, Assumptions& assumed) const;
  // The calls in which a sum of a named length is long enough.
  Guard guard() const;

 private:
  // A named axis always leaves something, so that every slot is written.
  bool leaves_rest() const { return whole_.is_named(axis_) || whole_.extents[axis_] % parts_ > 0; }
  int64_t slots() const { return parts_ + (leaves_rest() ? 1 : 0); }

  Nest whole_;
  int axis_ = 0;
  int64_t parts_ = 1;
  int64_t outputs_ = 1;
  int64_t least_extent_ = 0;  // of a named axis
};

}  // namespace tilery::core
