#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::test {

inline constexpr std::array kAllIsas = {core::Isa::interpreter, core::Isa::avx2, core::Isa::avx512, core::Isa::neon};
inline constexpr std::array kCodeIsas = {core::Isa::avx2, core::Isa::avx512, core::Isa::neon};

// Lowers the plan and runs it beside the reference: on the vector interpreter and, where the host runs the target, as
// machine code. Returns what is wrong, with the nests and the plan, or nothing. It runs once for each set of values of
// the program's names.
std::string fault_of(const core::Program& program, const core::Plan& plan, const core::Target& target, uint64_t seed,
                     const std::vector<core::Ints>& all_sizes = {{}});

// The first fault of a spec under so many random plans for each of these targets, or nothing.
std::string fault_under_random_plans(const std::string& spec, int seeds, std::span<const core::Isa> isas = kCodeIsas);

core::Program nests_of(const std::string& spec);

}  // namespace tilery::test
