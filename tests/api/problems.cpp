#include <doctest/doctest.h>

#include <cstddef>
#include <set>
#include <string>
#include <tilery/tilery.hpp>
#include <vector>

namespace tilery {
namespace {

using doctest::Contains;

TEST_CASE("each typed problem is the kernel of its spec, and of no other") {
  const Tensor square(f32, {3, 3});
  const Tensor cube(f32, {3, 3, 3});
  const auto product = [&] { return matmul(square, square); };
  const std::vector<std::pair<Problem, std::string>> pairs = {
      {product(), "matmul f32[3,3]*2"},
      {product().trans_a(), "matmul f32[3,3]*2 trans_a"},
      {product().trans_b(), "matmul f32[3,3]*2 trans_b"},
      {product().packed_b(), "matmul f32[3,3]*2 packed_b"},
      {product().alpha(0), "matmul f32[3,3]*2 alpha=0"},
      {product().alpha(arg), "matmul f32[3,3]*2 alpha=arg"},
      {product().beta(0.5), "matmul f32[3,3]*2 beta=0.5"},
      {product().beta(arg), "matmul f32[3,3]*2 beta=arg"},
      {product().bias({f32, {3, 3}, column_major}), "matmul f32[3,3]*2 bias=f32[3,3]:F"},
      {product().out({f32, {3, 3}, column_major}), "matmul f32[3,3]*2 out=f32:F"},
      {product().out(f16, column_major), "matmul f32[3,3]*2 out=f16:F"},
      {product().out(bf16), "matmul f32[3,3]*2 out=bf16"},
      {product().out(Tensor(f32, {9}, Ints{2}).reshape({3, 3})), "matmul f32[3,3]*2 out=f32[9]:[2].reshape(3,3)"},
      {product().mul({f32, {3, 3}, column_major}), "matmul f32[3,3]*2 mul=f32[3,3]:F"},
      {product().add({f32, {3, 3}, column_major}), "matmul f32[3,3]*2 add=f32[3,3]:F"},
      {product().mul(square).add({f16, {3}}), "matmul f32[3,3]*2 mul=f32[3,3] add=f16[3]"},
      {product().add(square).mul({f16, {3}}), "matmul f32[3,3]*2 mul=f16[3] add=f32[3,3]"},
      {product().precision(bf16), "matmul f32[3,3]*2 precision=bf16"},
      {matmul({u8, {2, 32}}, {i4, {32, 3}}), "matmul u8[2,32] i4[32,3]"},
      {matmul({u8, {2, 32}}, {i4, {32, 3}}).zero_a(3).zero_b(-3), "matmul u8[2,32] i4[32,3] zero_a=3 zero_b=-3"},
      {matmul({u8, {2, 32}}, {i4, {32, 3}}).zero_a({u8, {}}).zero_b({i4, {3}}),
       "matmul u8[2,32] i4[32,3] zero_a=u8[] zero_b=i4[3]"},
      {matmul({u8, {2, 32}}, {i4, {32, 3}}).scale_a({f16, {}}), "matmul u8[2,32] i4[32,3] scale_a=f16[]"},
      {matmul({u8, {2, 32}}, {i4, {32, 3}}).scale_b({f16, {}}), "matmul u8[2,32] i4[32,3] scale_b=f16[]"},
      {pack({u4, {32, 3}}).group(16).scale_b({f16, {2, 3}}).precision(i8),
       "pack u4[32,3] precision=i8 group=16 scale_b=f16[2,3]"},
      {product().act(relu), "matmul f32[3,3]*2 act=relu"},
      {product().act(relu6), "matmul f32[3,3]*2 act=relu6"},
      {product().act(gelu), "matmul f32[3,3]*2 act=gelu"},
      {product().act(silu), "matmul f32[3,3]*2 act=silu"},
      {matmul({f32, {3, 3}, {-4, 0}}, square), "matmul f32[3,3]:[-4,0] f32[3,3]"},
      {batched_gemm(square, square, 0), "batched_gemm f32[3,3]*2 batch=0"},
      {batched_gemm(square, square, 5), "batched_gemm f32[3,3]*2 batch=5"},
      {batched_gemm(square, square, 5).reduce(), "batched_gemm f32[3,3]*2 batch=5 reduce"},
      {batched_gemm(square, square, batch_arg).beta(each), "batched_gemm f32[3,3]*2 batch=arg beta=each"},
      {batched_gemm_grad(square, square, square, 2).alpha(each), "batched_gemm_grad f32[3,3]*3 batch=2 alpha=each"},
      {tensordot(cube, cube), "tensordot f32[3,3,3]*2"},
      {tensordot(cube, cube, 0), "tensordot f32[3,3,3]*2 axes=0"},
      {tensordot(cube, cube, {0, -1}, {1, 2}), "tensordot f32[3,3,3]*2 axes=[0,2],[1,2]"},
      {tensordot(cube, cube, {0, -1}, {2, 1}), "tensordot f32[3,3,3]*2 axes=[0,2],[2,1]"},
      {tensordot(cube, cube).perm({1, 0}), "tensordot f32[3,3,3]*2 perm=[1,0]"},
      {einsum("ij,jk->ik", {square, square}), "einsum ij,jk->ik f32[3,3]*2"},
      {einsum("ij,jk->i", {square, square}), "einsum ij,jk->i f32[3,3]*2"},
      {einsum("ij, jk -> ij", {square, square}), "einsum ij,jk->ij f32[3,3]*2"},
      {pack(square).trans_b(), "pack f32[3,3] trans_b"},
      {copy({c128, {}}), "copy c128[]"},
      {copy({boolean, {0}}), "copy bool[0]"},
      {copy(cube.permute({1, 0, 2}).reshape({-1})), "copy f32[3,3,3].permute(1,0,2).reshape(27)"},
      {copy(cube.permute({1, 0, 2}).reshape({-1}, column_major)), "copy f32[3,3,3].permute(1,0,2).reshape_f(27)"},
      {permute(cube), "transpose f32[3,3,3]"},
      {permute(cube, {0, 2, 1}), "permute f32[3,3,3] perm=[0,2,1]"},
      {reshape(cube, {9, -1}), "reshape f32[3,3,3] shape=[9,3]"},
      {reshape(cube, {9, -1}, column_major), "reshape f32[3,3,3] shape=[9,3] order=F"},
      {reshape({u16, {1}}, {}), "reshape u16[1] shape=[]"},
      {concat({square, square}), "concat f32[3,3]*2"},
      {concat({square, square}, -1), "concat f32[3,3]*2 axis=1"},
      {concat(std::vector(500, square), 1), "concat f32[3,3]*500 axis=1"},
  };
  std::set<std::string> seen;
  for (const auto& pair : pairs) {
    CAPTURE(pair.second);
    const Kernel typed(pair.first);
    CHECK(typed.get() == Kernel(pair.second).get());
    CHECK(seen.insert(typed.spec()).second);
    CHECK(infer(pair.first).shape == typed.result().shape);
    CHECK(infer(pair.second).bytes == typed.result().bytes);
  }
}

TEST_CASE("a result is known without compiling") {
  const uint64_t misses = tilery_cache_read(TILERY_CACHE_MISSES);
  const Result product = infer("matmul f32[7,1,2,3] f32[5,3,4] out=f16");
  CHECK(product.dtype == f16);
  CHECK(product.shape == Ints{7, 5, 2, 4});
  CHECK(product.bytes == 560);
  CHECK(infer("copy f32[2,3] out=f32[6]:[2].reshape(2,3)").shape == Ints{2, 3});
  const Result packed = infer(pack({f32, {30, 50}}));
  CHECK(packed.dtype == u8);
  CHECK(packed.bytes >= 6000);
  CHECK(tilery_cache_read(TILERY_CACHE_MISSES) == misses);
}

TEST_CASE("a typed option that does not apply is refused") {
  const Tensor x(f32, {3, 3});
  const std::vector<std::pair<Problem, const char*>> pairs = {{copy(x).alpha(2), "alpha"},
                                                              {copy(x).trans_a(), "trans_a"},
                                                              {copy(x).bias(x), "bias"},
                                                              {copy(x).act(relu), "act"},
                                                              {copy(x).mul(x), "mul"},
                                                              {batched_gemm_grad(x, x, x, 1).add(x), "add"},
                                                              {copy(x).equation("ij"), "equation"},
                                                              {matmul(x, x).batch(2), "batch"},
                                                              {matmul(x, x).reduce(), "reduce"},
                                                              {matmul(x, x).perm({1, 0}), "perm"},
                                                              {matmul(x, x).axes(2), "axes"},
                                                              {matmul(x, x).axes({0}, {0}), "axes"},
                                                              {matmul(x, x).shape({9}), "shape"},
                                                              {matmul(x, x).axis(1), "axis"},
                                                              {copy(x).order(column_major), "order"},
                                                              {pack(x).out(f16), "out"},
                                                              {permute(x, {}), "perm"},
                                                              {batched_gemm(x, x, -2), "batch"},
                                                              {copy({f32, {-3}}), "-3"},
                                                              {copy({f32, Ints(33, 1)}), "32"},
                                                              {concat({}), "input"}};
  for (const auto& pair : pairs) CHECK_THROWS_WITH_AS(Kernel{pair.first}, Contains(pair.second), Error);
  CHECK_THROWS_WITH(Tensor(f32, {2, 3}, Ints{1}), Contains("strides"));
  CHECK_THROWS_WITH(tensordot(x, x, {0}, {0, 1}), Contains("axes"));
}

TEST_CASE("a malformed struct is refused") {
  using Damage = void (*)(tilery_problem&, tilery_tensor&);
  const std::vector<std::pair<Damage, const char*>> pairs = {
      {[](auto& problem, auto&) { problem = {}; }, "struct_size"},
      {[](auto& problem, auto&) { problem.struct_size = offsetof(tilery_problem, add); }, "struct_size"},
      {[](auto& problem, auto&) { problem.struct_size += 8; }, "struct_size"},
      {[](auto& problem, auto&) { problem.inputs = nullptr; }, "inputs"},
      {[](auto& problem, auto&) { problem.input_count = SIZE_MAX; }, "limit"},
      {[](auto& problem, auto&) { problem.op = static_cast<tilery_op>(15); }, "op 15"},
      {[](auto& problem, auto&) { problem.act = static_cast<tilery_activation>(7); }, "act 7"},
      {[](auto& problem, auto&) { problem.perm_count = 2; }, "perm"},
      {[](auto& problem, auto&) { problem.shape_count = 1; }, "shape"},
      {[](auto& problem, auto& tensor) { problem.axes_count = 1, problem.axes_a = tensor.shape; }, "axes_b"},
      {[](auto&, auto& tensor) { tensor.dtype = static_cast<tilery_dtype>(17); }, "dtype 17"},
      {[](auto&, auto& tensor) { tensor.rank = TILERY_RESULT_RANK; }, "rank -1"},
      {[](auto&, auto& tensor) { tensor.shape = nullptr; }, "null"},
      {[](auto&, auto& tensor) { tensor.view_count = 1; }, "views"},
      {[](auto&, auto& tensor) { tensor.view_count = 65; }, "64"}};
  const Tensor sound(f32, {2, 3});
  const Kernel cached(permute(sound));
  for (const auto& pair : pairs) {
    tilery_tensor tensor = sound.get();
    tilery_problem problem = tilery_permute(&tensor, 0, nullptr);
    pair.first(problem, tensor);
    tilery_kernel* kernel = cached.get();
    CHECK(tilery_compile_problem(&problem, nullptr, &kernel) == TILERY_ERROR_INVALID);
    CHECK(kernel == nullptr);
    CHECK(doctest::String(tilery_last_error()) == Contains(pair.second));
  }
}

TEST_CASE("the fields past an older struct's size are not read") {
  const Tensor x(f32, {5, 5});
  const Problem fused = matmul(x, x).mul(x).add(x);
  tilery_problem older = fused.get();
  older.struct_size = offsetof(tilery_problem, mul);
  tilery_kernel* kernel = nullptr;
  REQUIRE(tilery_compile_problem(&older, nullptr, &kernel) == TILERY_OK);
  CHECK(kernel == Kernel("matmul f32[5,5]*2").get());
  tilery_release(kernel);
}

TEST_CASE("C's function for each op builds that op") {
  const std::vector<int64_t> shape = {2, 2};
  const std::vector<int64_t> axes = {1, 0};
  const std::vector<tilery_tensor> all(3, {.dtype = f64, .rank = 2, .shape = shape.data()});
  const tilery_tensor* x = all.data();
  const std::vector<std::pair<tilery_problem, const char*>> pairs = {
      {tilery_matmul(x), "matmul f64[2,2]*2"},
      {tilery_batched_gemm(x, 4), "batched_gemm f64[2,2]*2 batch=4"},
      {tilery_batched_gemm_grad(x, TILERY_BATCH_ARG), "batched_gemm_grad f64[2,2]*3 batch=arg"},
      {tilery_tensordot(x, 1, &axes[1], axes.data()), "tensordot f64[2,2]*2 axes=[0],[1]"},
      {tilery_einsum("ii", x, 1), "einsum ii f64[2,2]"},
      {tilery_pack(x), "pack f64[2,2]"},
      {tilery_copy(x), "copy f64[2,2]"},
      {tilery_permute(x, 2, axes.data()), "permute f64[2,2] perm=[1,0]"},
      {tilery_reshape(x, 2, shape.data()), "reshape f64[2,2] shape=[2,2]"},
      {tilery_concat(x, 3, 1), "concat f64[2,2]*3 axis=1"}};
  for (const auto& pair : pairs) {
    tilery_kernel* kernel = nullptr;
    CHECK(tilery_compile_problem(&pair.first, nullptr, &kernel) == TILERY_OK);
    CHECK(kernel == Kernel(pair.second).get());
    tilery_release(kernel);
  }
}

}  // namespace
}  // namespace tilery
