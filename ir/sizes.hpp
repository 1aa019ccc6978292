// Named sizes: the extents and strides whose values come with each call.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tilery::core {

using Ints = std::vector<int64_t>;

constexpr int64_t kLargestNamedExtent = INT32_MAX;

// In a tensor's shape, strides and reshapes, a name stands as its index in the table of sizes, counted from INT64_MIN.
// No extent or stride within the limits is that low.
constexpr int kMostNames = 1 << 24;
constexpr int64_t name_code(int index) { return INT64_MIN + index; }
constexpr bool is_name(int64_t code) { return code < name_code(kMostNames); }
constexpr int name_index(int64_t code) { return static_cast<int>(code - INT64_MIN); }
// A user's number that is as low as a name. It is refused, or means nothing, just as the lowest other number.
constexpr int64_t as_number(int64_t value) { return is_name(value) ? name_code(kMostNames) : value; }

// A constant times a product of names. It wraps as addresses do.
struct Size {
  int64_t factor = 0;
  std::vector<int> names;  // sorted, and none beside a factor of 0

  static Size of(int64_t number_or_name) {
    return is_name(number_or_name) ? Size{1, {name_index(number_or_name)}} : Size{number_or_name};
  }
  bool is_named() const { return !names.empty(); }
  int64_t at(std::span<const int64_t> values) const;
  // Without wrapping.
  double real_at(std::span<const int64_t> values) const;
  bool operator==(const Size&) const = default;
};

Size operator*(Size a, const Size& b);
Size operator*(Size a, int64_t factor);

// Holds where the least of the sizes lies in the range.
struct Guard {
  std::vector<Size> sizes;
  int64_t least = 0;
  int64_t most = INT64_MAX;

  bool operator==(const Guard&) const = default;
};

bool all_hold(std::span<const Guard> guards, std::span<const int64_t> values);

struct NamedSize {
  std::string name;  // empty for one that follows from the sizes before it
  bool is_extent = false;
  int64_t bound = kLargestNamedExtent;  // of an extent
  int64_t typical = 0;                  // for the cost model
  std::vector<Size> terms;              // one without a name is their sum, divided by `divisor` and rounded down
  int64_t divisor = 1;                  // with another, a negative sum counts as 0

  bool operator==(const NamedSize&) const = default;
};

// The user's names, in the order in which a kernel takes their values, and then the sizes that follow from them.
class SizeTable {
 public:
  bool empty() const { return all_.empty(); }
  int count() const { return static_cast<int>(all_.size()); }
  int given_count() const { return given_; }
  const NamedSize& operator[](int index) const { return all_[index]; }
  NamedSize& operator[](int index) { return all_[index]; }

  // Returns the code of the name.
  int64_t add_name(std::string name, int64_t bound = kLargestNamedExtent);
  // It adds a size to the table unless the terms are constants, or only one.
  Size sum(std::vector<Size> terms);
  Size quotient(Size dividend, int64_t divisor);
  // A number or a name's code.
  int64_t code_of(Size size);

  // Refuses an extent that is negative or past its bound.
  void check_ranges(std::span<const int64_t> given) const;
  // The values of all sizes, from those of the user's names.
  Ints values(std::span<const int64_t> given) const;
  void evaluate(std::span<const int64_t> given, std::span<int64_t> all) const;
  // One field of every size.
  Ints column(int64_t NamedSize::* field) const;

  std::string text(const Size& size) const;
  std::string text(int64_t number_or_name) const { return text(Size::of(number_or_name)); }
  // "2,m"
  std::string joined(const Ints& numbers_and_names) const;
  // "m=3 n=5"
  std::string assignments(std::span<const int64_t> given) const;

  bool operator==(const SizeTable&) const = default;

 private:
  Size derive(std::vector<Size> terms, int64_t divisor);

  std::vector<NamedSize> all_;
  int given_ = 0;
};

// The largest value of a size whose names are extents with these bounds. It stops at 2^62.
int64_t largest(const Size& size, std::span<const int64_t> bounds);

}  // namespace tilery::core
