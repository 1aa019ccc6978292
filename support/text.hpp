// Builds text without streams, so that the process's locale changes nothing.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <type_traits>

namespace tilery::core {

template <class Part>
void append(std::string& to, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
    std::array<char, 32> digits{};
    to.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr);
  } else {
    to += part;
  }
}

// Strings and numbers, one after another. A float gets the fewest digits that read back as the same value.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

template <class Range>
std::string joined(const Range& parts, const char* separator = ",") {
  std::string result;
  const char* before = "";
  for (const auto& part : parts) {
    result += before;
    append(result, part);
    before = separator;
  }
  return result;
}

// As a spec writes a scalar: 2, 2j or 0.5-2j.
inline std::string complex_text(double real, double imaginary) {
  if (imaginary == 0) return text(real);
  return real == 0 ? text(imaginary, 'j') : text(real, imaginary < 0 ? "" : "+", imaginary, 'j');
}

}  // namespace tilery::core
