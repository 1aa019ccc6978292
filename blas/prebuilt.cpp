#include "blas/prebuilt.hpp"

#ifdef TILERY_HAS_PREBUILT
#include "prebuilt_skylake.h"
#include "prebuilt_zen3.h"
#include "prebuilt_zen4.h"
#endif

namespace tilery::blas {

#ifdef TILERY_HAS_PREBUILT
namespace {

// They are emitted in the order of their kinds.
constexpr auto kPlaces = [] {
  std::array<uint8_t, Kind::kCount> places{};
  for (unsigned index = 1; index < Kind::kCount; ++index)
    places[index] = places[index - 1] + (Kind(index - 1).is_prebuilt() ? 1 : 0);
  return places;
}();

template <const auto& kernels>
Code code_in(Kind kind) {
  const auto& kernel = kernels[kPlaces[kind.index()]];
  return {kernel.function, kernel.workspace_size};
}

}  // namespace

Prebuilt prebuilt_for_host() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return {};
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
    return {"zen3", code_in<prebuilt_zen3_kernels>};
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni"))
    return {"zen4", code_in<prebuilt_zen4_kernels>};
  return {"skylake-x", code_in<prebuilt_skylake_kernels>};
}
#else
Prebuilt prebuilt_for_host() { return {}; }
#endif

}  // namespace tilery::blas
