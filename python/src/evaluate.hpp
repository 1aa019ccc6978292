// Completes a problem from Python's arrays and keywords, then runs it.
#pragma once

#include <vector>

#include "python/src/array.hpp"
#include "python/src/packed.hpp"

namespace tilery::python {

// As the caller gave them; None or unset means the default.
struct Keywords {
  nb::handle out, dtype, order, casting;
  nb::handle alpha, beta, bias, act, mul, add;
  nb::handle scale_a, zero_a;
  bool is_eager = false;  // the caller has asked PyTorch already
};

inline bool is_given(nb::handle keyword) { return keyword && !keyword.is_none(); }

// NumPy's functions take `out` in a tuple too.
inline nb::handle untupled(nb::handle out) {
  return out && PyTuple_Check(out.ptr()) && nb::len(out) == 1 ? nb::handle(PyTuple_GetItem(out.ptr(), 0)) : out;
}

// The problem holds the op and its own options. Every input is seen through `view`, if there is one.
// With `packed`, the second input is its bytes.
nb::object evaluate(tilery_problem problem, std::vector<Array> inputs, const Keywords& keywords,
                    const tilery_view* view = nullptr, PackedWeights* packed = nullptr);

}  // namespace tilery::python
