// Holding and running kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "python/src/errors.hpp"

namespace tilery::python {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};
using KernelHandle = std::unique_ptr<tilery_kernel, Releaser<tilery_release>>;
using OptionsHandle = std::unique_ptr<tilery_options, Releaser<tilery_options_destroy>>;

// Without a count, TILERY_NUM_THREADS decides again.
void set_num_threads(std::optional<int> count);

// The defaults, but that the tuning records of set_num_threads's count apply.
OptionsHandle new_options();
// The same, or null where that is the same. It lasts until the GIL is released.
const tilery_options* current_options();

// While one exists, its thread's kernels run on PyTorch's threads.
struct TorchThreads;
class OnTorchThreads {
 public:
  OnTorchThreads();
  ~OnTorchThreads();
  OnTorchThreads(const OnTorchThreads&) = delete;
  OnTorchThreads& operator=(const OnTorchThreads&) = delete;

 private:
  const TorchThreads* before_;
};

// Lets other Python threads run meanwhile, unless so few elements are involved that it is over sooner.
void run(const tilery_kernel* kernel, const std::vector<void*>& args, int64_t elements);
void run(const tilery_problem& problem, const std::vector<void*>& args, int64_t elements);

}  // namespace tilery::python
