#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilery::core {

// 64-bit FNV-1a as 16 hex digits. Stored files hold these, so it must never change.
inline std::string digest(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[(hash >> shift) & 15];
  return digits;
}

}  // namespace tilery::core
