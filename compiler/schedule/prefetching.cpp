#include "compiler/schedule/prefetching.hpp"

#include "compiler/schedule/staging.hpp"

namespace tilery::core {

void add_prefetches(const Nest& nest, Schedule& schedule, const Target& target) {
  const double out_bytes = block_elements(nest, schedule, kOut, 0) * size_of(nest[kOut].type);
  if (out_bytes > static_cast<double>(target.l2_bytes) / 2 && !schedule.streaming)
    schedule.prefetches.push_back({kOut, 0, 0});
}

}  // namespace tilery::core
