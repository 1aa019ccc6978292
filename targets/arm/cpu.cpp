#include "targets/arm/cpu.hpp"

#include <sys/auxv.h>

#include <cstdlib>

#include "support/text.hpp"
#include "targets/arm/arm.hpp"
#include "targets/arm/table.hpp"

namespace tilery::core::arm {
namespace {

constexpr uint64_t kArmLimited = 0x41;

// Arm's own cores. Tuning records of format 1 hold these names, so the list cannot change.
struct Part {
  uint64_t number;
  const char* name;
  const char* row;
};
constexpr std::array<Part, 7> kParts = {{
    {0xd08, "Cortex-A72", "cortex-a72"},
    {0xd0b, "Cortex-A76", "cortex-a76"},
    {0xd0c, "Neoverse N1", "neoverse-n1"},
    {0xd49, "Neoverse N2", "neoverse-n2"},
    {0xd40, "Neoverse V1", "neoverse-v1"},
    {0xd4f, "Neoverse V2", "neoverse-v2"},
    {0xd84, "Neoverse V3", "neoverse-v3"},
}};

// The extensions tell the generation of another core of Arm's.
const char* nearest_row(uint64_t implementer, Extensions extensions) {
  if (implementer != kArmLimited) return "generic-neon";
  return extensions & kI8mm ? "neoverse-v2" : extensions & kDotprod ? "neoverse-n1" : "cortex-a72";
}

// The first of those with the highest capacity: the small cores of a hybrid CPU usually have the low numbers.
int biggest_core(Sysfs sysfs) {
  const std::string present = sysfs("present");
  const int64_t last = std::strtol(present.c_str() + (present.find_last_of(",-") + 1), nullptr, 10);
  std::vector<int64_t> capacities;
  for (int cpu = 0; cpu <= last; ++cpu)
    capacities.push_back(std::strtol(sysfs(text("cpu", cpu, "/cpu_capacity")).c_str(), nullptr, 10));
  return static_cast<int>(std::ranges::max_element(capacities) - capacities.begin());
}

}  // namespace

Target identify(Sysfs sysfs, uint64_t own_midr, uint64_t hwcap, uint64_t hwcap2) {
  const int cpu = biggest_core(sysfs);
  const std::string shown = sysfs(text("cpu", cpu, "/regs/identification/midr_el1"));
  const uint64_t midr = shown.empty() ? own_midr : std::strtoull(shown.c_str(), nullptr, 16);
  const uint64_t implementer = midr >> 24 & 0xff;
  const uint64_t number = midr >> 4 & 0xfff;
  const Extensions extensions =
      (hwcap >> 20 & 1 ? kDotprod : 0) | (hwcap2 >> 13 & 1 ? kI8mm : 0) | (hwcap2 >> 14 & 1 ? kBf16 : 0);
  const auto* part = implementer == kArmLimited ? std::ranges::find(kParts, number, &Part::number) : kParts.end();
  const bool is_known = part != kParts.end();
  CpuRow row = *find_row(kCpus, is_known ? part->row : nearest_row(implementer, extensions));
  row.extensions = extensions;
  Target target = describe(row);
  target.model = text("AArch64 implementer ", implementer, " part ", number);
  target.cpu = is_known ? part->name : midr != 0 ? target.model : "generic AArch64";
  take_shares(sysfs_caches(sysfs, cpu), target.caches);
  return target;
}

bool host_has_neon() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_FP) && (getauxval(AT_HWCAP) & HWCAP_ASIMD);
#else
  return false;
#endif
}

Target describe(const CpuRow& row) {
  return typical_target(row, Isa::neon, {16, 32, 2, true, false, false, row.extensions});
}

Target describe_host() {
  uint64_t midr = 0;  // NOLINT(misc-const-correctness)
#ifdef __aarch64__
  if (getauxval(AT_HWCAP) & HWCAP_CPUID) asm volatile("mrs %0, midr_el1" : "=r"(midr));
#endif
  return identify(&host_sysfs, midr, getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
}

}  // namespace tilery::core::arm
