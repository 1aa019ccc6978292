#include "runtime/tuning/operands.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "ir/element.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

using Buffer = Operands::Buffer;
using ArgumentRole = Argument::Role;

// Data repeats after a prime number of elements, which no tile or stride is likely to share.
constexpr int64_t kPeriod = 10007;

bool is_product(Operation op) {
  using enum Operation;
  return op == matmul || op == batched_gemm || op == batched_gemm_grad || op == tensordot || op == einsum;
}

// Strides may leave gaps far larger than memory, which must stay untouched.
bool is_sparse(const Tensor& tensor) {
  const ByteRange range = byte_range(tensor);
  return (range.end - range.begin) / size_of(tensor.type) / 16 > element_count(tensor.shape);
}

// Visits pieces of memory that hold all of a buffer's elements.
void for_each_piece(const Buffer& buffer, FunctionRef<void(std::byte*, int64_t)> visit) {
  const Tensor& tensor = buffer.argument.tensor;
  const int64_t size = size_of(tensor.type);
  if (buffer.items * buffer.item_bytes == 0) return;
  if (!is_sparse(tensor)) {
    visit(buffer.origin + byte_range(tensor).begin, buffer.items * buffer.item_bytes);
    return;
  }
  for (int64_t item = 0; item < buffer.items; ++item) {
    std::byte* origin = buffer.origin + item * buffer.item_bytes;
    for_each_offset(tensor.shape, tensor.strides, [&](int64_t offset) {
      visit(origin + (is_4_bit(tensor.type) ? offset >> 1 : offset * size), size);
    });
  }
}

void for_each_output_piece(const std::vector<Buffer>& buffers, FunctionRef<void(DType, std::byte*, int64_t)> visit) {
  for (const Buffer& buffer : buffers) {
    if (buffer.argument.role != ArgumentRole::output) continue;
    for_each_piece(buffer, [&](std::byte* piece, int64_t bytes) { visit(buffer.argument.tensor.type, piece, bytes); });
  }
}

void store_random(DType type, bool for_product, uint64_t bits, std::byte* element) {
  if (is_float(type)) {
    store_element(type, element, for_product ? static_cast<double>(bits % 5) - 2 : static_cast<int16_t>(bits) / 64.0);
  } else if (is_complex(type)) {
    const DType part = part_type(type);
    store_random(part, for_product, bits, element);
    store_random(part, for_product, bits >> 16, element + size_of(part));
  } else {
    if (type == DType::boolean) bits &= 1;
    std::memcpy(element, &bits, size_of(type));
  }
}

// Near the zero, so that the sums of a product stay exact.
void store_random_code(DType type, int zero, uint64_t bits, std::byte* element) {
  const auto code = [&](uint64_t own) {
    return std::clamp(zero + static_cast<int>(own % 5) - 2, least_code(type), greatest_code(type));
  };
  *element = static_cast<std::byte>(is_4_bit(type) ? (code(bits) & 15) + 16 * code(bits >> 16) : code(bits));
}

// Fails where the system would promise the memory, and kill the process for using it.
void check_fits(double bytes, double limit) {
  if (bytes > limit)
    throw Error(Fault::out_of_memory, text("the operands need ", static_cast<float>(bytes / 0x1p30),
                                           " GiB, which is more than this machine has"));
}

}  // namespace

void for_each_offset(const Ints& shape, const Ints& strides, FunctionRef<void(int64_t)> visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Ints index(shape.size());
  for (int64_t offset = 0;;) {
    visit(offset);
    auto axis = std::ssize(shape) - 1;
    for (; axis >= 0 && index[axis] + 1 == shape[axis]; --axis) offset -= std::exchange(index[axis], 0) * strides[axis];
    if (axis < 0) return;
    ++index[axis];
    offset += strides[axis];
  }
}

Operands::Operands(const Problem& problem, const OperandLayout& layout)
    : Operands(problem, layout, is_product(problem.op)) {}

Operands::Operands(const Problem& problem, const OperandLayout& layout, bool for_product)
    : for_product_(for_product),
      quantizes_a_(problem.precision == Precision::i8 && problem.op == Operation::matmul),
      zero_codes_{static_cast<int>(problem.zero_code_a), static_cast<int>(problem.zero_code_b)} {
  const int64_t batch = !problem.batch ? 1 : problem.batch->at_call ? layout.batch_at_call : problem.batch->count;
  double spanned = 0;
  double touched = 0;
  std::vector<Argument> all = arguments(with_values(problem, layout.sizes));
  if (!problem.sizes.empty()) all.push_back(arguments(problem).back());
  for (const Argument& argument : all) {
    const ByteRange range = byte_range(argument.tensor);
    const Buffer buffer{argument, argument.form == Argument::Form::single ? 1 : batch, range.end - range.begin};
    buffers_.insert(buffers_.end(), argument.repeat, buffer);
    const double tensors = static_cast<double>(argument.repeat) * static_cast<double>(buffer.items);
    spanned += tensors * static_cast<double>(buffer.item_bytes);
    touched += tensors * static_cast<double>(sizeof(void*) + (is_sparse(argument.tensor) ? 0 : buffer.item_bytes));
  }
  // Each buffer takes a line at least, whatever it holds.
  const double occupied = std::max(touched, static_cast<double>(buffers_.size() * kCacheLine));
  const double copies = std::max(1.0, std::ceil(static_cast<double>(layout.least_bytes) / occupied));
  copies_ = static_cast<int64_t>(copies);
  check_fits(copies * spanned, 0x1p46);
  check_fits(copies * touched,
             static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)));

  // The extra line keeps operands of a power-of-two size from sharing cache sets.
  const auto room = [](const Buffer& buffer) {
    return round_up(buffer.items * buffer.item_bytes, kCacheLine) + kCacheLine;
  };
  size_t bytes = 0;
  for (const Buffer& buffer : buffers_) bytes += room(buffer);
  memory_ = Pages(bytes * copies_);
  if (layout.like_malloc) madvise(memory_.data(), memory_.size(), MADV_NOHUGEPAGE);
  std::byte* next = memory_.data() + (layout.like_malloc ? 16 : 0);
  for (Buffer& buffer : buffers_) {
    buffer.origin = next - byte_range(buffer.argument.tensor).begin;
    next += room(buffer);
    const bool is_list = buffer.argument.form == Argument::Form::address_list;
    for (int64_t item = 0; is_list && item < buffer.items; ++item)
      buffer.addresses.push_back(buffer.origin + item * buffer.item_bytes);
    args_.push_back(buffer.addresses.empty() ? static_cast<void*>(buffer.origin) : buffer.addresses.data());
    if (buffer.argument.role == ArgumentRole::count) {
      std::memcpy(buffer.origin, &batch, sizeof batch);
    } else if (buffer.argument.role == ArgumentRole::sizes) {
      std::memcpy(buffer.origin, layout.sizes.data(), buffer.item_bytes);
    } else {
      fill(args_.size() - 1);
    }
  }
  if (problem.packed_b) pack_weights(problem, Operands(packing_of(problem), {}, for_product_), *this);
  add_copies(static_cast<int64_t>(bytes));
}

void Operands::add_copies(int64_t distance) {
  size_t addresses = 0;
  for (const Buffer& buffer : buffers_) addresses += buffer.addresses.size();
  copied_addresses_.reserve(addresses * (copies_ - 1));  // `args_` points into it
  for (int64_t shift = distance; shift < copies_ * distance; shift += distance) {
    for (const Buffer& buffer : buffers_) {
      for_each_piece(buffer, [&](std::byte* piece, int64_t bytes) { std::memcpy(piece + shift, piece, bytes); });
      void* list = copied_addresses_.data() + copied_addresses_.size();
      for (void* address : buffer.addresses) copied_addresses_.push_back(static_cast<std::byte*>(address) + shift);
      args_.push_back(buffer.addresses.empty() ? buffer.origin + shift : list);
    }
  }
}

void Operands::fill(size_t index) const {
  const Buffer& buffer = buffers_[index];
  const DType type = buffer.argument.tensor.type;
  const ArgumentRole role = buffer.argument.role;
  if ((role == ArgumentRole::alpha || role == ArgumentRole::beta) && buffer.items == 1) {
    store_element(type, buffer.origin, role == ArgumentRole::alpha ? 2 : 1);  // a zero would skip the work
    return;
  }
  std::vector<std::byte> pattern(std::min(kPeriod * size_of(type), buffer.items * buffer.item_bytes));
  std::minstd_rand random(1 + 7919 * index);
  for (size_t at = 0; at < pattern.size(); at += size_of(type)) {
    const uint64_t bits = random() * uint64_t{0x9e3779b97f4a7c15};
    if (quantizes_a_ && index == 0) {
      // Their codes are exact, in groups of any length.
      store_element(type, &pattern[at], (static_cast<double>((bits >> 32) % 3) - 1) * 127 / 128);
    } else if (for_product_ && is_code(type)) {
      const int zero = role != ArgumentRole::input ? 0 : zero_codes_[buffer.argument.name == "B" ? 1 : 0];
      store_random_code(type, zero, bits ^ (bits >> 32), &pattern[at]);
    } else {
      store_random(type, for_product_, bits ^ (bits >> 32), &pattern[at]);
    }
  }
  int64_t place = 0;
  for_each_piece(buffer, [&](std::byte* piece, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
      const int64_t count = std::min(bytes - done, std::ssize(pattern) - place);
      std::memcpy(piece + done, &pattern[place], count);
      done += count;
      place = (place + count) % std::ssize(pattern);
    }
  });
}

void Operands::reset_outputs() const {
  for (size_t index = 0; index < buffers_.size(); ++index)
    if (buffers_[index].argument.role == ArgumentRole::output) fill(index);
}

std::string Operands::save_outputs() const {
  std::string saved;
  for_each_output_piece(buffers_, [&](DType /*type*/, std::byte* piece, int64_t bytes) {
    saved.append(reinterpret_cast<const char*>(piece), bytes);
  });
  return saved;
}

bool Operands::outputs_equal(const std::string& saved) const {
  bool equal = true;
  const char* next = saved.data();
  for_each_output_piece(buffers_, [&](DType type, std::byte* piece, int64_t bytes) {
    const char* old = std::exchange(next, next + bytes);
    if (std::memcmp(piece, old, bytes) == 0) return;
    equal = equal && for_product_;
    for (int64_t at = 0; equal && at < bytes; at += size_of(type))
      equal = load_complex(type, piece + at) == load_complex(type, old + at);
  });
  return equal;
}

void pack_weights(const Problem& matmul, const Operands& plain, const Operands& packed) {
  const Program program = canonicalize(to_nests(packing_of(matmul)));
  const Buffer& weights = packed.buffers()[1];
  std::memset(weights.origin, 0, weights.item_bytes);
  std::vector<std::byte> temporaries(program.temporary_bytes);
  std::vector<void*> args(plain.args(), plain.args() + program.argument_count);
  args.back() = weights.origin;
  interpret(program, args.data(), temporaries.data());
}

}  // namespace tilery::core
