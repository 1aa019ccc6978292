// Between .npy files and a problem's operands. A file holds a tensor before its views, in any order, and the items of
// a batch along one more axis in front.
#pragma once

#include <cstdint>
#include <string>
#include <tilery/tilery.hpp>
#include <vector>

#include "cli/npy.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {

const tilery_argument& argument_of(const Kernel& kernel, size_t index);

// What a kernel learns only at the call.
struct CallSizes {
  int64_t batch = 0;  // for batch=arg
  Ints named;
};

class InputFiles {
 public:
  // One path for each argument that the kernel reads, in the order of `args`; the old output is one unless beta is 0.
  InputFiles(Kernel kernel, std::vector<std::string> paths);

  // What the first file gives batch=arg.
  int64_t batch() const;
  // Adds to "m=1 n=2" each named extent that it lacks, from the first file that has it.
  std::string with_sizes_of_files(std::string sizes) const;
  void lay_out(void* const* args, const CallSizes& call) const;

 private:
  void pack(size_t file, void* packed) const;

  Kernel kernel_;
  tools::Summary summary_;
  // For each file: its path, its content, and its place in `args`.
  std::vector<std::string> paths_;
  std::vector<NpyArray> arrays_;
  std::vector<size_t> places_;
};

// The content of a file for each output.
std::vector<std::string> output_files(const Kernel& kernel, void* const* args, const CallSizes& call);

}  // namespace tilery::cli
