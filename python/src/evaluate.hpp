// Completes a problem from Python's arrays and keywords, then runs it.
#pragma once

#include <vector>

#include "python/src/array.hpp"

namespace tilery::python {

// As the caller gave them; None or unset means the default.
struct Keywords {
  nb::handle out, dtype, order, casting;
  nb::handle alpha, beta, bias, act, mul, add;
};

inline bool is_given(nb::handle keyword) { return keyword && !keyword.is_none(); }

// The problem holds the op and its own options. Every input is seen through `view`, if there is one.
nb::object evaluate(tilery_problem problem, std::vector<Array> inputs, const Keywords& keywords,
                    const tilery_view* view = nullptr);

}  // namespace tilery::python
