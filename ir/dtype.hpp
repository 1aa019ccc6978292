#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tilery::core {

enum class DType : uint8_t { f64, f32, f16, bf16, i8, u8, i16, u16, i32, u32, i64, u64, boolean, c64, c128, i4, u4 };
constexpr int kDTypeCount = 17;

constexpr bool is_4_bit(DType type) { return type == DType::i4 || type == DType::u4; }

// In bytes. The 4-bit types count halves of bytes instead, in their strides and in their addresses too.
constexpr int size_of(DType type) {
  constexpr std::array<uint8_t, kDTypeCount> kSizes = {8, 4, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 1, 8, 16, 1, 1};
  return kSizes[static_cast<int>(type)];
}

constexpr std::string_view name_of(DType type) {
  constexpr std::array<std::string_view, kDTypeCount> kNames = {"f64",  "f32", "f16",  "bf16", "i8",  "u8",
                                                                "i16",  "u16", "i32",  "u32",  "i64", "u64",
                                                                "bool", "c64", "c128", "i4",   "u4"};
  return kNames[static_cast<int>(type)];
}

constexpr bool is_float(DType type) { return type <= DType::bf16; }

constexpr bool is_complex(DType type) { return type == DType::c64 || type == DType::c128; }

// Of a complex number's real and imaginary part. Any other type is its own only part.
constexpr DType part_type(DType type) {
  return type == DType::c64 ? DType::f32 : type == DType::c128 ? DType::f64 : type;
}
constexpr int parts_of(DType type) { return is_complex(type) ? 2 : 1; }

// The type in which products are summed, where they or their result have this type.
constexpr DType sum_type(DType type) {
  return type == DType::f64 || type == DType::i32 || is_complex(type) ? type : DType::f32;
}

constexpr int bits_of(DType type) { return is_4_bit(type) ? 4 : 8 * size_of(type); }

// The integer types of a quantized product's inputs.
constexpr bool is_code(DType type) { return type == DType::i8 || type == DType::u8 || is_4_bit(type); }
constexpr bool is_signed_code(DType type) { return type == DType::i8 || type == DType::i4; }
constexpr int least_code(DType type) { return is_signed_code(type) ? -(1 << (bits_of(type) - 1)) : 0; }
constexpr int greatest_code(DType type) { return least_code(type) + (1 << bits_of(type)) - 1; }

// The type of whole bytes that holds the same values.
constexpr DType in_whole_bytes(DType type) {
  return type == DType::i4 ? DType::i8 : type == DType::u4 ? DType::u8 : type;
}

// How far a product may narrow its factors.
enum class Precision : uint8_t { f32, bf16, i8 };

constexpr std::string_view name_of(Precision precision) {
  return std::array<std::string_view, 3>{"f32", "bf16", "i8"}[static_cast<int>(precision)];
}

// A type that only carries bits: 1, 2, 4, 8 or 16 bytes of them.
constexpr DType bits_type(int bytes) {
  switch (bytes) {
    case 1:
      return DType::u8;
    case 2:
      return DType::u16;
    case 4:
      return DType::u32;
    case 8:
      return DType::u64;
    default:
      return DType::c128;
  }
}

}  // namespace tilery::core
