// Memory for all of a problem's arguments, with seeded data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/frontend/frontend.hpp"
#include "runtime/execute/workspace.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

// Visits the offset of each element, in row-major order.
void for_each_offset(const Ints& shape, const Ints& strides, FunctionRef<void(int64_t)> visit);

struct OperandLayout {
  int64_t batch_at_call = kTypicalBatch;
  int64_t least_bytes = 0;  // there are as many copies of all operands as it takes to fill these
  // They lie 16 bytes past a cache line, in small pages. Otherwise they start at one, in huge pages if they are large.
  bool like_malloc = false;
  Ints sizes;  // the values of the problem's names
};

// Products get small integers, whose sums are exact in any order.
class Operands {
 public:
  // One entry of `args`.
  struct Buffer {
    Argument argument;
    int64_t items = 1;
    int64_t item_bytes = 0;        // from one item to the next
    std::byte* origin = nullptr;   // the first item's element at index 0
    std::vector<void*> addresses;  // of the items, for an address list
  };

  // All but `args` is about the first copy.
  explicit Operands(const Problem& problem, const OperandLayout& layout = {});

  int64_t copies() const { return copies_; }
  void* const* args(int64_t copy = 0) const { return args_.data() + copy * std::ssize(buffers_); }
  const std::vector<Buffer>& buffers() const { return buffers_; }

  // Gives the outputs their first, seeded values again.
  void reset_outputs() const;
  std::string save_outputs() const;
  // Compares bit for bit, except that a product's zeros may differ in sign.
  bool outputs_equal(const std::string& saved) const;

 private:
  Operands(const Problem& problem, const OperandLayout& layout, bool for_product);
  void add_copies(int64_t distance);
  void fill(size_t index) const;

  bool for_product_;  // the data are small integers
  bool quantizes_a_;
  std::array<int, 2> zero_codes_;  // of A and B
  std::vector<Buffer> buffers_;
  int64_t copies_ = 1;
  std::vector<void*> args_;
  std::vector<void*> copied_addresses_;  // the address lists of the further copies
  Pages memory_;
};

// Packs the input of `plain`, which are the operands of its `packing_of`, into the matmul's B.
void pack_weights(const Problem& matmul, const Operands& plain, const Operands& packed);

}  // namespace tilery::core
