// Messages, and the errors that carry them.
#pragma once

#include <sstream>
#include <string>
#include <system_error>
#include <tilery/tilery.hpp>

namespace tilery::cli {

// Strings and numbers, one after another. The program never sets a locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <class Range>
std::string joined(const Range& parts, const char* separator = ",") {
  std::string result;
  const char* before = "";
  for (const auto& part : parts) result += text(std::exchange(before, separator), part);
  return result;
}

// Wrong usage, which ends the program with status 2.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(TILERY_ERROR_INVALID, text(parts...));
}

// A failed call of the system, with its errno.
template <class... Parts>
[[noreturn]] void fail_io(int cause, const Parts&... parts) {
  throw Error(TILERY_ERROR_IO, text(parts..., ": ", std::generic_category().message(cause)));
}

// In a handler: the exception in flight, whoever threw it, with `context` before its message.
Error current_error(const std::string& context = "");

}  // namespace tilery::cli
