// What the runtime costs around a kernel. LIBXSMM 2 is timed beside it if the dynamic linker finds libxsmm.so.2.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <tilery/tilery.hpp>

#include "interleaved.hpp"

namespace {

using bench::timer_of;
constexpr int kCalls = 10'000;
constexpr int kRounds = 101;
constexpr const char* kSpec = "matmul f32[8,8] f32[8,8]";

// Empty if LIBXSMM is missing.
bench::Timer libxsmm_dispatch() {
  struct Shape {  // libxsmm_gemm_shape
    int m = 8, n = 8, k = 8, lda = 8, ldb = 8, ldc = 8;
    std::array<int, 4> types = {1, 1, 1, 1};  // f32
  };
  void* library = dlopen("libxsmm.so.2", RTLD_LAZY);
  if (library == nullptr) return {};
  auto* dispatch = reinterpret_cast<void* (*)(Shape, unsigned, unsigned)>(dlsym(library, "libxsmm_dispatch_gemm"));
  if (dispatch == nullptr || dispatch({}, 0, 0) == nullptr) return {};
  return timer_of(kCalls, [=] { dispatch({}, 0, 0); });
}

void time_hits() {
  const auto hit = [](auto compile, auto problem) {
    tilery_kernel* kernel = nullptr;
    if (compile(problem, nullptr, &kernel) != TILERY_OK) throw std::runtime_error(tilery_last_error());
    tilery_release(kernel);
  };
  const auto typed = [&] {
    const std::array<int64_t, 2> shape = {8, 8};
    const tilery_tensor square{.dtype = TILERY_F32, .rank = 2, .shape = shape.data()};
    const std::array inputs = {square, square};
    const tilery_problem problem = tilery_matmul(inputs.data());
    hit(tilery_compile_problem, &problem);
  };
  std::vector<bench::Timer> timers = {timer_of(kCalls, typed), timer_of(kCalls, [&] { hit(tilery_compile, kSpec); })};
  if (const bench::Timer peer = libxsmm_dispatch()) timers.push_back(peer);
  const std::vector<double> times = bench::interleaved_medians(kRounds, timers);
  std::printf("typed cache hit and release  %8.1f ns\n", times[0] * 1e9);
  std::printf("spec cache hit and release   %8.1f ns\n", times[1] * 1e9);
  if (times.size() > 2)
    std::printf("LIBXSMM's dispatch           %8.1f ns\n", times[2] * 1e9);
  else
    std::printf("LIBXSMM's dispatch           not installed\n");
}

// Enough for each operand of any kernel below.
struct Operands {
  alignas(64) std::array<std::array<float, (1 << 16) + 400>, 3> data{};
  std::array<void*, 3> args = {data[0].data(), data[1].data(), data[2].data()};
};

void time_run(void* const* args) {
  const tilery::Kernel kernel(kSpec);
  const tilery_function function = kernel.function();
  if (function == nullptr || kernel.workspace_size() > 0) throw std::runtime_error("no bare function to compare with");
  const std::vector<double> times = bench::interleaved_medians(
      kRounds,
      {timer_of(kCalls, [=] { function(args, nullptr); }), timer_of(kCalls, [&] { tilery_run(kernel.get(), args); })});
  std::printf("bare 8x8x8 f32 function      %8.1f ns\n", times[0] * 1e9);
  std::printf("tilery_run adds              %8.1f ns\n", (times[1] - times[0]) * 1e9);
}

void time_threads(void* const* args) {
  const tilery::Context one(1);
  const tilery::Context two(2);
  std::printf("\nf32 cube   1 thread   2 threads   the same after 2 ms idle (us)\n");
  for (const int64_t side : {64, 96, 128, 160, 256}) {
    const tilery::Kernel kernel(tilery::matmul({tilery::f32, {side, side}}, {tilery::f32, {side, side}}));
    const auto on = [&](const tilery::Context& context, int calls) {
      return timer_of(calls, [&] { tilery_run_with(kernel.get(), args, context.get()); });
    };
    const auto after_idling = [&](const tilery::Context& context) -> bench::Timer {
      return [timer = on(context, 1)] {
        usleep(2000);
        return timer();
      };
    };
    const std::vector<double> times =
        bench::interleaved_medians(21, {on(one, 50), on(two, 50), after_idling(one), after_idling(two)});
    std::printf("%8d %10.1f %11.1f %10.1f %8.1f\n", static_cast<int>(side), times[0] * 1e6, times[1] * 1e6,
                times[2] * 1e6, times[3] * 1e6);
  }
}

}  // namespace

int main() try {
  static Operands operands;
  time_hits();
  time_run(operands.args.data());
  time_threads(operands.args.data());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
