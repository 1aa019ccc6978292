// LIBXSMM 2. It is column-major, so A and B change places.
#include <libxsmm.h>

#include <memory>

#include "call.hpp"

namespace {

libxsmm_datatype type_of(int64_t bytes) {
  if (bytes == 8) return LIBXSMM_DATATYPE_F64;
  if (bytes == 4) return LIBXSMM_DATATYPE_F32;
  return bytes == 2 ? LIBXSMM_DATATYPE_I16 : LIBXSMM_DATATYPE_I8;
}

libxsmm_gemmfunction kernel_for(const Gemm& g) {
  // It has no cache blocking, and transposes on the stack.
  if (g.m * g.n * g.k > (1 << 27) || (g.trans_b != 0 && g.n * g.k > (1 << 18))) return nullptr;
  const libxsmm_datatype type = type_of(g.element_bytes);
  const auto shape = libxsmm_create_gemm_shape(g.n, g.m, g.k, g.ldb(), g.lda(), g.n, type, type, type, type);
  const int flags = (g.trans_b != 0 ? LIBXSMM_GEMM_FLAG_TRANS_A : 0) |
                    (g.trans_a != 0 ? LIBXSMM_GEMM_FLAG_TRANS_B : 0) | (g.beta != 0 ? 0 : LIBXSMM_GEMM_FLAG_BETA_0);
  return libxsmm_dispatch_gemm(shape, flags, LIBXSMM_GEMM_PREFETCH_NONE);
}

auto multiplier(libxsmm_gemmfunction kernel) {
  return [kernel, parameters = std::make_shared<libxsmm_gemm_param>()](void* a, void* b, void* c) {
    parameters->a.primary = b;
    parameters->b.primary = a;
    parameters->c.primary = c;
    kernel(parameters.get());
  };
}

}  // namespace

extern "C" {

const char* version() { return LIBXSMM_VERSION; }

Call* make_gemm(const Gemm* g) {
  const libxsmm_gemmfunction kernel = kernel_for(*g);
  return kernel != nullptr ? over_batch(*g, multiplier(kernel)) : nullptr;
}

Call* make_pointer_batch(const Gemm* g, void** a, void** b, void** c) {
  const libxsmm_gemmfunction kernel = kernel_for(*g);
  if (kernel == nullptr) return nullptr;
  return new Call([=, batch = g->batch, multiply = multiplier(kernel)] {
    for (int64_t i = 0; i < batch; ++i) multiply(a[i], b[i], c[i]);
  });
}

Call* make_transpose(int64_t element_bytes, int64_t batch, int64_t rows, int64_t columns, char* from, char* to) {
  const libxsmm_datatype type = type_of(element_bytes);
  const auto kernel = libxsmm_dispatch_meltw_unary(
      LIBXSMM_MELTW_TYPE_UNARY_TRANSFORM_NORM_TO_NORMT,
      libxsmm_create_meltw_unary_shape(columns, rows, columns, rows, type, type, type), LIBXSMM_MELTW_FLAG_UNARY_NONE);
  if (kernel == nullptr) return nullptr;
  return new Call([=, parameters = std::make_shared<libxsmm_meltw_unary_param>()] {
    for (int64_t i = 0; i < batch; ++i) {
      parameters->in.primary = from + i * rows * columns * element_bytes;
      parameters->out.primary = to + i * rows * columns * element_bytes;
      kernel(parameters.get());
    }
  });
}

}  // extern "C"
