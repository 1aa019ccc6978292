#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <string>
#include <tilery/tilery.hpp>
#include <vector>

namespace tilery {
namespace {

using doctest::Contains;

std::vector<float> small_integers(size_t count, size_t seed) {
  std::vector<float> values(count);
  for (size_t index = 0; index < count; ++index) values[index] = static_cast<float>((index * index + seed) % 7) - 3;
  return values;
}

// The names are the capitals M, K and N.
std::string with_values(std::string spec, const std::vector<std::string>& names, const Ints& values) {
  for (size_t index = 0; index < names.size(); ++index)
    for (size_t at = 0; (at = spec.find(names[index])) != std::string::npos;)
      spec.replace(at, 1, std::to_string(values[index]));
  return spec;
}

TEST_CASE("a kernel with named sizes gives what the fixed kernels give, on any number of threads") {
  const std::vector<Ints> all_values = {{0, 3, 4},       {3, 0, 4},     {3, 4, 0},       {1, 1, 1},
                                        {1, 200, 130},   {130, 200, 1}, {8, 129, 129},   {9, 130, 5},
                                        {128, 128, 128}, {129, 7, 65},  {301, 450, 290}, {2, 70'000, 3}};
  for (const auto& [spec, bounds] : std::initializer_list<std::pair<const char*, const char*>>{
           {"matmul f32[M,K] f32[K,N] beta=1", ""},
           {"matmul f32[K,M] f32[N,K] trans_a trans_b alpha=0.5 bias=f32[N] act=relu out=f32:F", ""},
           {"matmul f32[M,3] f32[3,5] beta=1", ""},
           {"matmul f32[2,3] f32[3,2,M].permute(2,0,1) mul=f32[M,1,1]", ""},
           {"einsum ij,jk->i f32[M,K] f32[K,N]", " M<=301 K<=70000 N<=290"},
           {"einsum ij,jk,kl->il f32[M,2] f32[2,K] f32[K,3]", " M<=301 K<=70000"},
           {"permute f32[M,K,2] perm=[1,2,0]", ""},
           {"concat f32[M,K] f32[M,3] f32[M,N] axis=1", ""},
       }) {
    const Kernel kernel(std::string(spec) + bounds);
    const size_t count = kernel.size_names().size();
    for (Ints values : all_values) {
      values.resize(count);
      const Kernel fixed(with_values(spec, kernel.size_names(), values));
      CAPTURE(fixed.spec());
      CHECK(kernel.result(values).shape == fixed.result().shape);
      const std::vector<float> input = small_integers(300'000, 1);
      std::vector<const void*> args(tilery_kernel_argument_count(fixed.get()), input.data());
      std::vector<float> want = small_integers(fixed.result().bytes / sizeof(float) + 1, 2);
      const std::vector<float> before = want;
      args.back() = want.data();
      fixed.run(args);
      args.push_back(values.data());
      for (const int threads : {1, 2, 3}) {
        std::vector<float> got = before;
        args[args.size() - 2] = got.data();
        kernel.run(Context(threads), args);
        CHECK(got == want);
      }
    }
  }
}

TEST_CASE("bad values of named sizes are refused by name, and nothing is written") {
  const Kernel kernel("matmul f32[rows,2]:[lda,1] f32[2,n] out=f32[rows,n]:[ldc,1] rows<=4");
  const std::vector<float> input(64, 1);
  std::vector<float> out(64, 7);
  for (const auto& [values, words] : std::initializer_list<std::pair<Ints, const char*>>{
           {{5, 2, 3, 3}, "rows is 5"},
           {{-1, 2, 3, 3}, "rows is -1"},
           {{2, 2, int64_t{1} << 31, 3}, "n is 2147483648"},
           {{2, INT64_MIN, 3, 3}, "lda=-9223372036854775808"},
           {{3, int64_t{1} << 60, 3, 3}, "limit"},
           {{2, 2, 3, 2}, "overlap itself"},
       })
    CHECK_THROWS_WITH(kernel(input.data(), input.data(), out.data(), values.data()), Contains(words));
  const Ints values = {2, 2, 3, 3};
  CHECK_THROWS_WITH(kernel(input.data(), input.data(), out.data(), nullptr), Contains("(sizes) is a null"));
  CHECK_THROWS_WITH(kernel(nullptr, input.data(), out.data(), values.data()), Contains("(A) is a null"));
  CHECK_THROWS_WITH(kernel(input.data(), &out[5], out.data(), values.data()), Contains("overlaps args[1] (B)"));
  CHECK_THROWS_WITH(kernel.result({5, 2, 3, 3}), Contains("rows is 5"));
  CHECK(std::ranges::count(out, 7) == 64);
  CHECK_NOTHROW(kernel(input.data(), &out[6], out.data(), values.data()));
  CHECK_NOTHROW(kernel(nullptr, input.data(), nullptr, Ints{0, 2, 3, 3}.data()));
}

TEST_CASE("a typed problem names sizes as a spec does") {
  const Problem problem = matmul({f32, {named(0), 8}, {named(1), 1}}, {f32, {8, named(2)}, column_major})
                              .sizes({{"m", 64}, {"lda"}, {"n"}});
  const Kernel kernel(problem);
  CHECK(kernel.spec() == "matmul f32[m,8]:[lda,1] f32[8,n]:F m<=64");
  CHECK(kernel.get() == Kernel(kernel.spec()).get());
  CHECK(kernel.size_names() == std::vector<std::string>{"m", "lda", "n"});
  CHECK(kernel.result().shape == Ints{named(0), named(2)});
  CHECK(kernel.result({3, 8, 5}).bytes == 60);
  const tilery_argument* sizes = tilery_kernel_argument(kernel.get(), 3);
  CHECK((sizes->role == TILERY_ROLE_SIZES && sizes->tensor.dtype == i64 && sizes->tensor.shape[0] == 3));

  const Tensor matrix(f32, {named(1), named(0)});
  CHECK_THROWS_WITH(Kernel(copy(matrix).sizes({{"a"}, {"b"}})), Contains("b is used before a"));
  CHECK_THROWS_WITH(Kernel(copy(matrix).sizes({{"a"}, {"a"}})), Contains("two sizes have the name a"));
  CHECK_THROWS_WITH(Kernel(copy(matrix).sizes({{"a"}, {"b */"}})), Contains("not a C identifier"));
  CHECK_THROWS_WITH(Kernel(copy(matrix).sizes({{"a"}, {"b"}, {"c"}})), Contains("no tensor has the name"));
  CHECK_THROWS_AS(Kernel(copy(matrix).sizes({{"a"}})), Error);
}

}  // namespace
}  // namespace tilery
