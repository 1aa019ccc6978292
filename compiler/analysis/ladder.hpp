// How tiles of a few constant sizes cover an axis whose extent is named. Choosing, validating and lowering all ask
// here.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// One size of tile. Each rung acts if at least `least` elements are left by the rungs before it.
struct Rung {
  enum class Kind : uint8_t {
    repeated,     // as many tiles as fit
    once,         // one tile
    last,         // one tile for all that is left; if that is less than its size, its last vector is ragged
    overlapping,  // tiles for all that is left, the last of which starts early; only a copy may write twice
    runs,         // each tile is a run of any length up to its size
  };

  Kind kind = Kind::repeated;
  int64_t size = 1;
  int64_t least = size;
  bool is_brief = false;  // it does so little of the work that its loop over K is not unrolled
};

std::vector<Rung> ladder_of(const Nest& nest, const Schedule& schedule, const Target& target, int axis);

// Whether a sum's ragged vector is masked. If not, it starts early; or, in a tile of one vector, its upper half does.
bool masks_ragged_vector(const Nest& nest, const Schedule& schedule, const Target& target);

// What the ladders make of a tile's code.
struct LadderCode {
  double variants = 1;
  double growth = 1;  // the size of them all, over that of the whole tile
};
LadderCode ladder_code(const Nest& nest, const Schedule& schedule, const Target& target);

}  // namespace tilery::core
