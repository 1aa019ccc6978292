// The x86 CPUs. The rows `zen3`, `zen4`, `skylake-x` and `ice-lake` were measured with bench_row. The others hold what
// AMD and Intel publish, and where they publish nothing, the figures of the nearest relative.
#pragma once

#include "targets/cpu/row.hpp"

namespace tilery::core::x86 {

constexpr Extensions kAvx512Dots = kAvx512Vnni | kAvx512Bf16;

// clang-format off
inline constexpr std::array<CpuRow, 12> kCpus = {{
  //                               FMAs, loads, shuffles, crossing ones,       FMA     issue  L1   way  L2    L3   L2    L3    block masked
  // name             target       their FMA slots: 256 bits, then 512         latency width  KiB  KiB  KiB   MiB  line  line  move  update extensions, fit, bf16 share
  {"zen3",            Isa::avx2,   {2, 2, 2, 0.7, 0.3}, {},                    4,      4,     32,  4,   512,  32,  2,    2.6,  0,    0,     0},
  {"zen4",            Isa::avx512, {2, 2, 2, 1, 0.3},   {1, 1, 1, 1, 0.3},     4,      4,     32,  4,   1024, 32,  2.2,  2.6,  0,    4,     kAvx512Dots, Fit::zen4},
  {"zen5",            Isa::avx512, {2, 2, 2, 1, 0.3},   {2, 2, 2, 1, 0.3},     4,      6,     48,  4,   1024, 32,  1,    2.6,  16,   8,     kAvx512Dots | kAvxVnni, Fit::zen4},
  {"skylake",         Isa::avx2,   {2, 2, 1, 1, 0},     {},                    4,      4,     32,  4,   256,  8,   2,    3.6,  16,   0,     0},
  {"skylake-x",       Isa::avx512, {2, 2, 1, 1, 0},     {2, 2, 1, 1, 1},       4,      4,     32,  4,   1024, 11,  1.5,  6.2,  16,   3,     0, Fit::ice_lake, 0.25},
  {"ice-lake",        Isa::avx512, {2, 2, 1, 1, 0},     {2, 2, 1, 1, 1},       4,      5,     48,  4,   1280, 12,  1.5,  7,    16,   2.5,   kAvx512Vnni, Fit::ice_lake},
  {"tiger-lake",      Isa::avx512, {2, 2, 1, 1, 0},     {1, 2, 1, 1, 0},       4,      5,     48,  4,   1280, 12,  1.5,  3.6,  16,   2,     kAvx512Vnni, Fit::ice_lake},
  {"sapphire-rapids", Isa::avx512, {2, 3, 1, 1, 0},     {2, 2, 1, 1, 1},       4,      6,     48,  4,   2048, 15,  1.5,  6.2,  16,   2,     kAvx512Dots | kAvxVnni, Fit::ice_lake, 0.25},
  {"alder-lake",      Isa::avx2,   {2, 3, 1, 1, 0},     {},                    4,      6,     48,  4,   1280, 20,  1.5,  3.6,  16,   0,     kAvxVnni},
  {"gracemont",       Isa::avx2,   {1, 1, 1, 0.5, 0.5}, {},                    6,      5,     32,  4,   512,  6,   2,    3.6,  16,   0,     kAvxVnni},
  {"generic-avx2",    Isa::avx2,   {2, 2, 1, 0.5, 0.3}, {},                    4,      4,     32,  4,   512,  8,   2,    2.6,  0,    0,     0},
  {"generic-avx512",  Isa::avx512, {2, 2, 1, 1, 0.3},   {2, 2, 1, 1, 1},       4,      4,     32,  4,   1024, 16,  1.5,  2.6,  0,    2,     0},
}};
// clang-format on

}  // namespace tilery::core::x86
