#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

#include "blas/kind.hpp"
#include "blas/settings.hpp"

namespace tilery::blas {
namespace {

constexpr size_t kWorkspaceAlignment = 64;

// A prebuilt kernel has no entry for threads. After so many terms that threads could have shared, a compile is repaid.
constexpr uint64_t kTermsWorthACompile = 1 << 27;

struct Slot {
  std::atomic<tilery_kernel*> kernel = nullptr;  // held until the process ends
  std::atomic<uint64_t> unshared_terms = 0;
};
constinit std::array<Slot, Kind::kCount> slots{};

[[gnu::noinline]] tilery_status compile(Kind kind) try {
  tilery_kernel* kernel = nullptr;
  const tilery_status status =
      tilery_compile(kind.spec().c_str(), kind.is_prebuilt() ? settings().like_prebuilt : settings().options, &kernel);
  if (tilery_kernel* none = nullptr; !slots[kind.index()].kernel.compare_exchange_strong(none, kernel))
    tilery_release(kernel);
  return status;
} catch (const std::bad_alloc&) {
  return TILERY_ERROR_OUT_OF_MEMORY;
}

bool repays_compile(Slot& slot, double terms) {
  return slot.unshared_terms.load(std::memory_order_relaxed) >= kTermsWorthACompile ||
         slot.unshared_terms.fetch_add(static_cast<uint64_t>(terms), std::memory_order_relaxed) >= kTermsWorthACompile;
}

// Without a destructor, so that it still serves the destructors of statics. A key frees it when its thread ends.
struct Workspace {
  void* data;
  size_t bytes;
};
constinit thread_local Workspace workspace = {};

[[gnu::noinline]] bool grow_workspace(size_t bytes) {
  static constinit pthread_key_t key = 0;
  static constinit bool has_key = false;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    has_key = pthread_key_create(&key, [](void* data) {
                std::free(data);
                workspace = {};
              }) == 0;
  });
  void* data = has_key ? std::aligned_alloc(kWorkspaceAlignment, bytes) : nullptr;
  if (data == nullptr || pthread_setspecific(key, data) != 0) {
    std::free(data);
    return false;
  }
  std::free(workspace.data);
  workspace = {data, bytes};
  return true;
}

tilery_status call(Code code, void* const* args) {
  const size_t bytes = code.workspace_bytes;
  if (bytes > 0 && bytes > workspace.bytes && !grow_workspace(bytes)) return TILERY_ERROR_OUT_OF_MEMORY;
  code.function(args, bytes > 0 ? workspace.data : nullptr);
  return TILERY_OK;
}

}  // namespace

tilery_status run_named(const Product& product) {
  const Settings& own = settings();
  if (own.status != TILERY_OK) return own.status;
  const Kind kind(product);
  Slot& slot = slots[kind.index()];
  const std::array<int64_t, 6> sizes = kind.sizes(product);
  const std::array<const void*, 6> addresses = {product.a.data, product.b.data, product.alpha,
                                                product.beta,   product.c.data, sizes.data()};
  void* const* args = const_cast<void* const*>(addresses.data());
  const bool may_share = own.has_threads && product.terms() >= Threads::kLeastTerms;
  if (own.prebuilt.cpu != nullptr && kind.is_prebuilt() && !(may_share && repays_compile(slot, product.terms())))
    return call(own.prebuilt.code_of(kind), args);

  if (slot.kernel.load(std::memory_order_acquire) == nullptr)
    if (const tilery_status status = compile(kind); status != TILERY_OK) return status;
  const tilery_kernel* kernel = slot.kernel.load(std::memory_order_acquire);
  const tilery_function function = tilery_kernel_function(kernel);
  if (function == nullptr || may_share) return tilery_run_with(kernel, args, Threads(product.terms()).context());
  return call({function, tilery_kernel_workspace_size(kernel)}, args);
}

}  // namespace tilery::blas
