// Between .npy files and a problem's operands. A file holds a tensor before its views, in any order, and the items of
// a batch along one more axis in front.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/npy.hpp"
#include "runtime/tuning/operands.hpp"

namespace tilery::cli {

class InputFiles {
 public:
  // One path for each argument that the kernel reads, in the order of `args`; the old output is one unless beta is 0.
  InputFiles(const core::Problem& problem, const std::vector<std::string>& paths);

  // What the first file gives batch=arg.
  int64_t batch() const;
  void lay_out(const core::Operands& operands) const;

 private:
  const core::Problem& problem_;
  const std::vector<std::string>& paths_;
  std::vector<NpyArray> arrays_;
};

// The content of a file for each output.
std::vector<std::string> output_files(const core::Operands& operands);

}  // namespace tilery::cli
