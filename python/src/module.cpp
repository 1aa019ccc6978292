#include <nanobind/stl/optional.h>

#include "python/src/bindings.hpp"
#include "python/src/numpy.hpp"
#include "python/src/run.hpp"

NB_MODULE(_core, module) {
  using namespace tilery::python;
  numpy::initialize();
  // A kernel that a daemon thread or a cache still holds at exit is no leak.
  nb::set_leak_warnings(false);
  module.attr("__version__") = tilery_version();
  bind_functions(module);
  bind_kernel(module);
  bind_operators(module);
  module.def("set_num_threads", set_num_threads, nb::arg("count").none(),
             "Lets later calls use up to this many threads, and the tuning records for that count. 0 is all cores, and "
             "None leaves it to TILERY_NUM_THREADS.");
  module.def(
      "cache_info",
      [] {
        nb::dict counters;
        for (int counter = TILERY_CACHE_HITS;
             const char* name : {"hits", "misses", "evictions", "kernels", "bytes", "budget"})
          counters[name] = tilery_cache_read(static_cast<tilery_cache_counter>(counter++));
        return counters;
      },
      "The counters of the process's cache of kernels.");
  module.def("free_thread_workspace", tilery_free_thread_workspace,
             "Gives the calling thread's workspace back to the system, and returns its bytes.");
}
