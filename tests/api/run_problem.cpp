// The one call for programs that keep no kernels.
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <thread>
#include <tilery/tilery.hpp>
#include <vector>

namespace tilery {
namespace {

using doctest::Contains;

uint64_t compiles() { return tilery_cache_read(TILERY_CACHE_MISSES); }

// With `whole`, sums are exact in any order. Zeros of both signs are among them.
std::vector<float> random_floats(size_t count, bool whole) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) {
    value = std::normal_distribution<float>()(random);
    if (whole || random() % 4 == 0) value = std::trunc(value);
  }
  return values;
}

// All inputs read `input`.
std::vector<float> result_of(const Problem& problem, const std::vector<float>& input, bool at_once) {
  const tilery_problem& plain = problem.get();
  std::vector<float> out(input.begin(), input.begin() + 20'000);
  std::vector<const void*> args(plain.input_count + (plain.bias != nullptr ? 1 : 0), &input[input.size() / 2]);
  args.push_back(out.data());
  at_once ? run(problem, args) : Kernel(problem).run(args);
  return out;
}

std::vector<Problem> problems_of(int64_t m, int64_t k, int64_t n) {
  return {matmul({f32, {m, k}}, {f32, {k, n}}),
          matmul({f32, {m, k}, {1, m + 3}}, {f32, {n, k}})
              .trans_b()
              .alpha(0.5)
              .beta(2)
              .bias({f32, {n}})
              .out({f32, {m, n}, {n + 1, 1}}),
          matmul({f32, {2, k, m}}, {f32, {k}}).trans_a().beta(1),
          matmul({f32, {m, k}, {-k, -1}}, {f32, {k, n}}).act(relu),
          einsum("ij,jk->ki", {{f32, {m, k}}, {f32, {k, n}, column_major}}),
          einsum("ij,jk,kl->il", {{f32, {m, k}}, {f32, {k, 2}}, {f32, {2, n}}}),
          permute({f32, {m, 3, n}}, {2, 0, 1}),
          concat({{f32, {m, k}}, {f32, {m, n}}}, 1),
          concat({{f32, {m, k}}, {f32, {m, n}}}, 1).out({f32, {m, k + n}})};
}

TEST_CASE("a problem that is run at once gives what its own kernel gives") {
  const std::vector<float> input = random_floats(200'000, true);
  for (const Ints& shape : std::vector<Ints>{{0, 5, 6}, {5, 0, 6}, {1, 1, 1}, {9, 9, 7}, {33, 500, 61}})
    for (const Problem& problem : problems_of(shape[0], shape[1], shape[2])) {
      CAPTURE(Kernel(problem).spec());
      CHECK(result_of(problem, input, true) == result_of(problem, input, false));
    }
}

TEST_CASE("small products of any shape share one kernel, and a large one has its own") {
  const std::vector<float> input = random_floats(400'000, true);
  std::vector<float> out(100'000);
  const auto multiply = [&](int64_t m, int64_t k, int64_t n) {
    run(matmul({f32, {m, k}}, {f32, {k, n}}).alpha(static_cast<double>(m) + 1.5),
        {input.data(), input.data(), out.data()});
  };
  multiply(2, 3, 4);
  const uint64_t before = compiles();
  for (int shape = 0; shape < 1000; ++shape) multiply(1 + shape % 10, 1 + shape / 10 % 10, 1 + shape / 100);
  CHECK(compiles() == before);
  multiply(300, 301, 302);
  CHECK(compiles() == before + 1);
}

TEST_CASE("a hot shape keeps its bits when it gets a kernel of its own") {
  const std::vector<float> input = random_floats(200'000, false);
  const bool compiles_slowly = Kernel("copy f32[1]").target() == "neon";
  uint64_t promoted = 0;
  for (const Ints& shape : std::vector<Ints>{{8, 1, 8}, {13, 2, 16}, {23, 30, 19}})
    for (const Problem& problem : problems_of(shape[0], shape[1], shape[2])) {
      CAPTURE(Kernel(problem).spec());
      const std::vector<float> first = result_of(problem, input, true);
      const uint64_t before = compiles();
      std::vector<float> out(20'000);
      std::vector<const void*> args(problem.get().input_count + (problem.get().bias != nullptr ? 1 : 0),
                                    &input[100'000]);
      args.push_back(out.data());
      for (int call = 0; call < (compiles_slowly && shape[1] == 2 ? 270'000 : 4200); ++call) run(problem, args);
      promoted += compiles() - before;
      CHECK(std::memcmp(result_of(problem, input, true).data(), first.data(), first.size() * sizeof(float)) == 0);
    }
  CHECK(promoted >= 2);
}

TEST_CASE("a batch of any count shares a kernel") {
  const std::vector<double> a = {1, 2, 3, 4, 5, 6};
  const std::vector<const double*> inputs(3, a.data());
  std::vector<double> out(12);
  const std::vector<double*> outputs = {out.data(), &out[4], &out[8]};
  run(batched_gemm({f64, {2, 3}}, {f64, {3, 2}}, 1).alpha(2), {inputs.data(), inputs.data(), outputs.data()});
  const uint64_t before = compiles();
  run(batched_gemm({f64, {2, 3}}, {f64, {3, 2}}, 2).alpha(-1), {inputs.data(), inputs.data(), &outputs[1]});
  CHECK(out == std::vector<double>{44, 56, 98, 128, -22, -28, -49, -64, -22, -28, -49, -64});
  CHECK(compiles() == before);
}

TEST_CASE("a problem that is run at once is refused as its own kernel would be") {
  std::vector<float> memory(100, 7);
  const std::vector<const void*> args = {memory.data(), memory.data(), &memory[50]};
  const Tensor matrix(f32, {5, 5});
  run(matmul(matrix, matrix).out({f32, {5, 5}}), args);
  memory.assign(100, 7);
  CHECK_THROWS_WITH(run(matmul(matrix, {f32, {6, 5}}), args), Contains("6"));
  CHECK_THROWS_WITH(run(einsum("ij,jk", {matrix, {f32, {6, 5}}}), args), Contains("6"));
  CHECK_THROWS_WITH(run(matmul(matrix, matrix).out({f32, {5, 5}, {4, 1}}), args), Contains("overlap itself"));
  CHECK_THROWS_WITH(run(matmul(matrix, matrix).alpha(NAN), args), Contains("alpha"));
  CHECK_THROWS_WITH(run(matmul(matrix, matrix).batch(2), args), Contains("batch"));
  CHECK_THROWS_WITH(run(matmul(matrix, matrix), {memory.data(), nullptr, &memory[50]}), Contains("(B) is a null"));
  CHECK_THROWS_WITH(run(matmul(matrix, matrix), {memory.data(), memory.data(), &memory[24]}), Contains("overlaps"));
  CHECK(tilery_run_problem(nullptr, nullptr, nullptr, nullptr) == TILERY_ERROR_INVALID);
  CHECK(memory == std::vector<float>(100, 7));
}

TEST_CASE("threads run problems at once side by side, and let go of their kernels when they end") {
  const std::vector<float> input = random_floats(200'000, true);
  const Problem problem = matmul({f32, {21, 22}}, {f32, {22, 23}}).act(relu6);
  const std::vector<float> want = result_of(problem, input, false);
  tilery_free_thread_workspace();
  const uint64_t budget = tilery_cache_read(TILERY_CACHE_BUDGET);
  REQUIRE(tilery_cache_set_budget(0) == TILERY_OK);
  const uint64_t held = tilery_cache_read(TILERY_CACHE_KERNELS);
  std::vector<int> right(3);
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (int& count : right)
    threads.emplace_back([&] {
      for (int call = 0; call < 100; ++call) count += result_of(problem, input, true) == want ? 1 : 0;
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(right == std::vector<int>(3, 100));
  CHECK(tilery_cache_read(TILERY_CACHE_KERNELS) == held);
  REQUIRE(tilery_cache_set_budget(budget) == TILERY_OK);
}

}  // namespace
}  // namespace tilery
