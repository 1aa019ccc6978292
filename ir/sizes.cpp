#include "ir/sizes.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kLargest = int64_t{1} << 62;

template <class Value>
int64_t product_up_to_largest(const Size& size, const Value& value_of) {
  int64_t product = std::min(size.factor, kLargest);
  for (const int name : size.names)
    if (__builtin_mul_overflow(product, value_of(name), &product) || product > kLargest) product = kLargest;
  return product;
}

}  // namespace

int64_t Size::at(std::span<const int64_t> values) const {
  int64_t product = factor;
  for (const int name : names) product = wrapping_multiply(product, values[name]);
  return product;
}

double Size::real_at(std::span<const int64_t> values) const {
  auto product = static_cast<double>(factor);
  for (const int name : names) product *= static_cast<double>(values[name]);
  return product;
}

Size operator*(Size a, const Size& b) {
  if (b.is_named()) {
    a.names.insert(a.names.end(), b.names.begin(), b.names.end());
    std::ranges::sort(a.names);
  }
  return std::move(a) * b.factor;
}

Size operator*(Size a, int64_t factor) {
  a.factor = wrapping_multiply(a.factor, factor);
  if (a.factor == 0) a.names.clear();
  return a;
}

bool all_hold(std::span<const Guard> guards, std::span<const int64_t> values) {
  return std::ranges::all_of(guards, [&](const Guard& guard) {
    int64_t least = INT64_MAX;
    for (const Size& size : guard.sizes) least = std::min(least, size.at(values));
    return guard.least <= least && least <= guard.most;
  });
}

int64_t largest(const Size& size, std::span<const int64_t> bounds) {
  return product_up_to_largest(size, [&](int name) { return bounds[name]; });
}

int64_t SizeTable::add_name(std::string name, int64_t bound) {
  ensure(given_ == count(), "a name follows a derived size");
  all_.push_back({.name = std::move(name), .bound = bound});
  return name_code(given_++);
}

Size SizeTable::derive(std::vector<Size> terms, int64_t divisor) {
  NamedSize size = {.is_extent = true, .bound = 0, .terms = std::move(terms), .divisor = divisor};
  for (const Size& term : size.terms) {
    const int64_t most = term.factor < 0 ? 0 : product_up_to_largest(term, [&](int name) { return all_[name].bound; });
    size.bound += std::min(most, kLargest - size.bound);
    int64_t typical = term.factor;
    for (const int name : term.names) typical = wrapping_multiply(typical, all_[name].typical);
    size.typical = wrapping_add(size.typical, typical);
  }
  size.bound /= divisor;
  size.typical /= divisor;
  all_.push_back(std::move(size));
  return {1, {count() - 1}};
}

Size SizeTable::sum(std::vector<Size> terms) {
  std::ranges::sort(terms, {}, &Size::names);
  std::vector<Size> unlike;
  for (Size& term : terms) {
    if (unlike.empty() || unlike.back().names != term.names) {
      unlike.push_back(std::move(term));
    } else {
      unlike.back().factor = wrapping_add(unlike.back().factor, term.factor);
    }
  }
  std::erase_if(unlike, [](const Size& term) { return term.factor == 0; });
  return unlike.size() > 1 ? derive(std::move(unlike), 1) : unlike.empty() ? Size{} : unlike.front();
}

Size SizeTable::quotient(Size dividend, int64_t divisor) { return derive({std::move(dividend)}, divisor); }

int64_t SizeTable::code_of(Size size) {
  if (!size.is_named()) return size.factor;
  return name_code(size.factor == 1 && size.names.size() == 1 ? size.names[0] : quotient(std::move(size), 1).names[0]);
}

void SizeTable::check_ranges(std::span<const int64_t> given) const {
  for (int index = 0; index < given_; ++index)
    if (const NamedSize& size = all_[index]; size.is_extent && (given[index] < 0 || given[index] > size.bound))
      refuse("the extent ", size.name, " is ", given[index], ", but must lie between 0 and ", size.bound);
}

Ints SizeTable::values(std::span<const int64_t> given) const {
  Ints all(all_.size());
  evaluate(given, all);
  return all;
}

void SizeTable::evaluate(std::span<const int64_t> given, std::span<int64_t> all) const {
  for (int index = 0; index < count(); ++index) {
    const NamedSize& size = all_[index];
    int64_t sum = index < given_ ? given[index] : 0;
    for (const Size& term : size.terms) sum = wrapping_add(sum, term.at(all));
    all[index] = size.divisor == 1 ? sum : std::max<int64_t>(sum, 0) / size.divisor;
  }
}

Ints SizeTable::column(int64_t NamedSize::* field) const {
  Ints all;
  std::ranges::transform(all_, std::back_inserter(all), field);
  return all;
}

std::string SizeTable::text(const Size& size) const {
  std::vector<std::string> factors;
  if (size.factor != 1 || !size.is_named()) factors.push_back(core::text(size.factor));
  for (const int name : size.names) factors.push_back(name < given_ ? all_[name].name : core::text('$', name - given_));
  return core::joined(factors, "*");
}

std::string SizeTable::joined(const Ints& numbers_and_names) const {
  std::string list;
  for (const int64_t value : numbers_and_names) {
    if (!list.empty()) list += ',';
    is_name(value) && name_index(value) < count() ? append(list, text(value)) : append(list, value);
  }
  return list;
}

std::string SizeTable::assignments(std::span<const int64_t> given) const {
  std::string list;
  for (int index = 0; index < given_; ++index)
    list += core::text(index > 0 ? " " : "", all_[index].name, '=', given[index]);
  return list;
}

}  // namespace tilery::core
