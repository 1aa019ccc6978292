// Data for one run of a program, and what the reference makes of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/vector/vector_ir.hpp"
#include "tests/emulated/runner.hpp"

namespace tilery::test {

// Floats are small integers, so that sums are exact in any order. Gaps, and outputs that nothing reads, hold NaN.
class Trial {
 public:
  // `sizes` has the values of the program's names.
  Trial(const core::Program& named, uint64_t seed, const core::Ints& sizes = {});

  // The buffers, and calls that do all the work: the plain entry, or the task entry on random ranges in random order,
  // each with a private workspace of its own. Leave `code` empty to interpret the job.
  Job job(const core::VectorProgram& lowered, core::MachineCode code, bool in_ranges);

  // What differs from the reference after the job has run, or nothing.
  std::string mismatch(const Job& job) const;

 private:
  struct Extent {
    int64_t low = 0;  // bytes from the argument's address
    int64_t high = 0;
    std::vector<int> buffers;
  };
  struct Contents {
    core::DType type = core::DType::u8;
    bool summed = false;  // so a zero's sign is free
    bool approximate = false;
  };

  struct Coded {
    bool has_integer_a = false;
    bool quantizes = false;
  };

  double random_number(const core::Operand& operand, bool is_output);
  void allocate(const core::Nest& nest, const core::Operand& operand, int64_t argument, int64_t listed);
  void fill(const core::Nest& nest, const core::Operand& operand, int buffer, int64_t origin);
  int add_buffer(int64_t bytes, Contents contents);
  int64_t items(const core::Nest& nest) const;

  std::mt19937_64 random_;
  std::optional<Coded> coded_;
  bool has_sums_ = false;
  int64_t count_;  // of a counted axis
  std::map<int64_t, Extent> extents_;
  std::vector<JobBuffer> buffers_;  // the first is `args`
  std::vector<Contents> contents_;
  std::vector<JobBuffer> expected_;
};

// Runs a job's calls on the vector interpreter, between guard pages.
void interpret_job(const core::VectorProgram& lowered, const core::Target& target, Job& job);

}  // namespace tilery::test
