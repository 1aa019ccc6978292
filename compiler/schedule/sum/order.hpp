// When two kernels give the same bits. Both do if each element of the output is a chain of FMAs that starts at 0 and
// takes the terms in the order of their index, since the epilogue works on each element alone.
#pragma once

#include <optional>
#include <span>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// At these values of the sizes, if the nest has names.
bool adds_in_order(const Nest& nest, const SumSchedule& schedule, const Target& target,
                   std::span<const int64_t> values = {});

// The model's choice for a nest without names, if a small change makes it add in order.
std::optional<SumSchedule> choose_sum_in_order(const Nest& nest, const Target& target);

}  // namespace tilery::core
