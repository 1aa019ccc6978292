#include "ir/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

namespace tilery::core {
namespace {

// A 16-bit float: a sign, an exponent, and `fraction_bits` more.
struct ShortFloat {
  int fraction_bits;

  int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  int infinity() const { return 0x7fff >> fraction_bits << fraction_bits; }

  double decode(uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    double value = std::ldexp(magnitude - ((exponent - 1) << fraction_bits), exponent - bias() - fraction_bits);
    if (magnitude == infinity()) value = std::numeric_limits<double>::infinity();
    if (magnitude > infinity()) value = std::numeric_limits<double>::quiet_NaN();
    return bits == magnitude ? value : -value;
  }

  uint16_t encode(double value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return sign | infinity() | 1 << (fraction_bits - 1);
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    if (exponent > bias()) return sign | infinity();
    // By hand, so that the thread's rounding mode has no say. A carry rightly runs into the exponent.
    const double steps = std::ldexp(std::abs(value), fraction_bits - exponent);
    int whole = static_cast<int>(steps);
    if (const double rest = steps - whole; rest > 0.5 || (rest == 0.5 && whole % 2 == 1)) ++whole;
    return sign | (((exponent + bias() - 1) << fraction_bits) + whole);
  }
};

constexpr ShortFloat kF16{10};
constexpr ShortFloat kBf16{7};

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void store(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

// Calls `use` with a zero of the C++ type that holds the dtype, or its real part.
template <class Use>
auto with_type(DType type, const Use& use) {
  switch (type) {
    case DType::f64:
    case DType::c128:
      return use(double{});
    case DType::f32:
    case DType::c64:
      return use(float{});
    case DType::i8:
      return use(int8_t{});
    case DType::i16:
      return use(int16_t{});
    case DType::u16:
      return use(uint16_t{});
    case DType::i32:
      return use(int32_t{});
    case DType::u32:
      return use(uint32_t{});
    case DType::i64:
      return use(int64_t{});
    case DType::u64:
      return use(uint64_t{});
    default:
      return use(uint8_t{});
  }
}

}  // namespace

double load_element(DType type, const void* address) {
  if (type == DType::f16) return kF16.decode(load<uint16_t>(address));
  if (type == DType::bf16) return kBf16.decode(load<uint16_t>(address));
  return with_type(type, [&](auto zero) { return static_cast<double>(load<decltype(zero)>(address)); });
}

double load_element(DType type, const void* address, int64_t index) {
  const auto* bytes = static_cast<const uint8_t*>(address);
  if (!is_4_bit(type)) return load_element(type, bytes + index * size_of(type));
  const int bits = bytes[index >> 1] >> (index & 1) * 4 & 15;
  return bits > greatest_code(type) ? bits - 16 : bits;
}

void store_element(DType type, void* address, double value) {
  if (type == DType::f16 || type == DType::bf16) {
    store(address, (type == DType::f16 ? kF16 : kBf16).encode(value));
    return;
  }
  if (type == DType::i32) return store(address, static_cast<uint32_t>(static_cast<int64_t>(value)));
  if (is_code(type)) {
    value = std::isnan(value) ? 0 : std::clamp<double>(value, least_code(type), greatest_code(type));
    value -= std::remainder(value, 1);  // whatever the thread's rounding mode
  }
  if (is_complex(type)) std::memset(address, 0, size_of(type));
  with_type(type, [&](auto zero) { store(address, static_cast<decltype(zero)>(value)); });
}

std::complex<double> load_complex(DType type, const void* address) {
  if (!is_complex(type)) return load_element(type, address);
  return {load_element(type, address), load_element(part_type(type), address, 1)};
}

void store_complex(DType type, void* address, std::complex<double> value) {
  store_element(type, address, value.real());
  if (is_complex(type))
    store_element(part_type(type), static_cast<char*>(address) + size_of(part_type(type)), value.imag());
}

double rounded(DType type, double value) {
  std::array<char, size_of(DType::c128)> bytes{};
  store_element(type, bytes.data(), value);
  return load_element(type, bytes.data());
}

double activate(Activation activation, double value) {
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      return value < 0 ? 0 : value;
    case Activation::relu6:
      return std::clamp(value, 0.0, 6.0);
    case Activation::gelu:
      return 0.5 * value * std::erfc(-value / std::numbers::sqrt2);
    case Activation::silu:
      return value / (1 + std::exp(-value));
  }
  return value;
}

}  // namespace tilery::core
