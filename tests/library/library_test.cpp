// Each op through the shared library's C interface, on the host's own target. The arm64 preset runs this under QEMU.
#include <doctest/doctest.h>
#include <tilery/tilery.h>

#include <array>
#include <cstring>
#include <deque>
#include <random>
#include <string>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;
constexpr int64_t kItemsAtCall = 3;

tilery_kernel* compile(const std::string& spec, const char* target) {
  tilery_options* options = nullptr;
  tilery_kernel* kernel = nullptr;
  REQUIRE(tilery_options_create(&options) == TILERY_OK);
  REQUIRE(tilery_options_set_target(options, target) == TILERY_OK);
  const tilery_status status = tilery_compile(spec.c_str(), options, &kernel);
  tilery_options_destroy(options);
  REQUIRE_MESSAGE(status == TILERY_OK, std::string(tilery_last_error()));
  return kernel;
}

// Dense tensors of 1, 2 and 3, whose sums are exact in any order.
Bytes fill(const tilery_tensor& tensor, int64_t items, std::minstd_rand& random) {
  struct Numbers {
    size_t size;
    std::array<uint64_t, 3> bits;
  };
  constexpr std::array<Numbers, 6> kNumbers = {{{8, {0x3ff0ULL << 48, 0x4000ULL << 48, 0x4008ULL << 48}},
                                                {4, {0x3f800000, 0x40000000, 0x40400000}},
                                                {2, {0x3c00, 0x4000, 0x4200}},
                                                {2, {0x3f80, 0x4000, 0x4040}},
                                                {1, {1, 2, 3}},
                                                {1, {1, 2, 3}}}};
  const Numbers numbers =
      tensor.dtype == TILERY_I64 ? Numbers{8, {kItemsAtCall, kItemsAtCall, kItemsAtCall}} : kNumbers.at(tensor.dtype);
  for (int axis = 0; axis < tensor.rank; ++axis) items *= tensor.shape[axis];
  Bytes bytes(items * numbers.size);
  for (size_t at = 0; at < bytes.size(); at += numbers.size)
    std::memcpy(&bytes[at], &numbers.bits[random() % 3], numbers.size);
  return bytes;
}

// All arguments after a run. A packed B is that of `pack`, run first on the same target.
std::deque<Bytes> run(const std::string& spec, const char* target, int threads, const Bytes* packed = nullptr) {
  tilery_kernel* kernel = compile(spec, target);
  std::minstd_rand random;
  std::deque<Bytes> tensors;
  std::deque<std::vector<void*>> lists;
  std::vector<void*> args;
  for (size_t i = 0; i < tilery_kernel_argument_count(kernel); ++i) {
    const tilery_argument& argument = *tilery_kernel_argument(kernel, i);
    const int64_t items = argument.items == TILERY_BATCH_ARG ? kItemsAtCall : argument.items;
    if (argument.indirect) {
      for (void*& item : lists.emplace_back(items))
        item = tensors.emplace_back(fill(argument.tensor, 1, random)).data();
      args.push_back(lists.back().data());
    } else {
      args.push_back(tensors.emplace_back(packed && i == 1 ? *packed : fill(argument.tensor, items, random)).data());
    }
  }
  tilery_context* context = nullptr;
  REQUIRE(tilery_context_create(&context) == TILERY_OK);
  REQUIRE(tilery_context_set_threads(context, threads) == TILERY_OK);
  CHECK(tilery_run_with(kernel, args.data(), context) == TILERY_OK);
  tilery_context_destroy(context);
  tilery_release(kernel);
  return tensors;
}

TEST_CASE("the host's target computes a product") {
  tilery_kernel* kernel = compile("matmul f32[2,3] f32[3,2] alpha=2", nullptr);
#ifdef __aarch64__
  CHECK(std::string(tilery_kernel_target(kernel)) == "neon");
#endif
  std::array<float, 6> a = {1, 2, 3, 4, 5, 6};
  std::array<float, 6> b = {7, 8, 9, 10, 11, 12};
  std::array<float, 4> out{};
  const std::array<void*, 3> args = {a.data(), b.data(), out.data()};
  CHECK(tilery_run(kernel, args.data()) == TILERY_OK);
  CHECK(out == std::array<float, 4>{116, 128, 278, 308});
  tilery_release(kernel);
}

TEST_CASE("each op gives on the host's target what it gives on the interpreter") {
  for (const std::string spec : {
           "matmul f32[37,50] f32[50,29] bias=f32[29] act=relu beta=arg",
           "matmul f64[130,140] f64[150,140] trans_b",
           "matmul bf16[3,9,20] f16[20,11] out=f16",
           "batched_gemm f64[5,7] f64[7,6] batch=arg alpha=each beta=each",
           "batched_gemm f32[9,4] f32[4,17] batch=4 reduce",
           "batched_gemm_grad f32[5,7] f32[7,6] f32[5,6] batch=3",
           "tensordot f32[4,5,6] f32[6,5,3] axes=[1,2],[1,0] perm=[1,0]",
           "einsum ij,jk,kl->li f64[6,7] f64[7,8] f64[8,9]",
           "copy f16[2,12,7].reshape(2,3,4,7).permute(0,2,1,3).reshape(24,7) out=f64",
           "permute u8[21,19,3] perm=[2,0,1] out=f32",
           "transpose f32[67,45]",
           "reshape bf16[6,35] shape=[10,-1] order=F",
           "concat f32[5,3] f32[5,70]*3 f32[5,1]*40 axis=1",
       }) {
    CAPTURE(spec);
    const std::deque<Bytes> expected = run(spec, "interpreter", 1);
    for (const int threads : {1, 2}) CHECK(run(spec, nullptr, threads) == expected);
  }
}

TEST_CASE("packed weights give the same product") {
  const auto product = [](const char* target) {
    const Bytes packed = run("pack f32[40,50]", target, 1).back();
    return run("matmul f32[7,40] f32[40,50] packed_b", target, 1, &packed).back();
  };
  CHECK(product(nullptr) == product("interpreter"));
}

}  // namespace
