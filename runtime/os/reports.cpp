#include "runtime/os/reports.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>

#include "runtime/execute/executable.hpp"
#include "runtime/os/environment.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace tilery::core {
namespace {

constexpr size_t kLongestSymbol = 200;

void append_to(const char* variable, const std::string& path, int flags, const std::string& line) try {
  File(path, O_WRONLY | O_APPEND | O_CREAT | flags).append_whole(line);
} catch (const Error& error) {
  throw Error(error.fault(), text(variable, ": ", error.what()));
}

std::string hex(uint64_t number) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

}  // namespace

void log_line(std::string_view line) {
  if (log_path() == "-")
    std::fputs(text(line, "\n").c_str(), stderr);
  else if (!log_path().empty())
    append_to("TILERY_LOG", log_path(), 0, text(line, "\n"));
}

void report_kernel(std::string_view spec, std::string_view comment, const Executable& executable) {
  log_line(text(spec, comment));
  if (!wants_perf_map() || executable.function() == nullptr) return;
  // perf looks nowhere else. Others may write in that folder, so a link there is not followed.
  append_to("TILERY_PERF_MAP", text("/tmp/perf-", getpid(), ".map"), O_NOFOLLOW,
            text(hex(reinterpret_cast<uintptr_t>(executable.function())), " ", hex(executable.code_bytes()),
                 " tilery: ", spec.substr(0, kLongestSymbol), "\n"));
}

void log_warning(const std::string& warning) {
  if (warning_handler != nullptr) return warning_handler(warning);
  std::string line = "# warning: " + warning;
  std::ranges::replace(line, '\n', ' ');
  log_line(line);
}

}  // namespace tilery::core
