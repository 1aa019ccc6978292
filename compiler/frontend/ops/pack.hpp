// The layout of packed weights, which pack writes and matmul reads.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/frontend/nests/strided.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// Unless it is packed in words: B, as a K by N matrix, cut into panels of columns: [panel][k][column in the panel]. The
// last panel is padded. The header comes before them.
struct Panels {
  // Of a pack, or of a matmul with packed_b.
  explicit Panels(const Problem& problem);

  int64_t bytes() const;

  // A matrix of the columns from `first`.
  struct Part {
    int64_t first = 0;
    Strided data;
  };
  // Whole panels, or a run of columns in one.
  Part columns(int64_t first, int64_t count, int argument, Access access) const;
  // The full panels and the ragged one, as far as they exist.
  std::vector<Part> parts(int argument, Access access) const;

  DType type = DType::f32;
  int64_t rows = 0;
  int64_t used_columns = 0;
  int64_t width = 0;
};

// Of a pack, or of a matmul with packed_b.
Tensor packed_bytes(const Problem& problem);
void check_packable(const Problem& problem);

}  // namespace tilery::core
