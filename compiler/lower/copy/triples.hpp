#pragma once

#include "compiler/analysis/copy_tile.hpp"
#include "compiler/lower/builder.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

// Emits a tile of CopyMethod::triples. Each group's pixels are widened to four elements, transposed as wide elements,
// and narrowed again. `source` and `target` give the addresses at a place in the tile.
void lower_triples(Builder& builder, const CopyTile& tile, FunctionRef<Address(const CopyStep&)> source,
                   FunctionRef<Address(const CopyStep&)> target);

}  // namespace tilery::core
