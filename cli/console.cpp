#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>

#include "cli/text.hpp"

namespace tilery::cli {
namespace {

// In one piece, so that the lines of several processes do not mix.
void write_error(const std::string& line) {
  const std::string whole = (reports_to_terminal() ? "\r\033[K" : "") + line;
  [[maybe_unused]] const size_t written = std::fwrite(whole.data(), 1, whole.size(), stderr);
}

}  // namespace

void print(std::string_view results) {
  if (std::fwrite(results.data(), 1, results.size(), stdout) != results.size() || std::fflush(stdout) != 0)
    fail_io(errno, "cannot write the results");
}

void report(std::string_view line) { write_error(text(line, '\n')); }

bool reports_to_terminal() { return isatty(STDERR_FILENO) != 0; }

void show_status(std::string_view line) {
  if (!reports_to_terminal()) return;
  winsize window{};
  const bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  write_error(std::string(line.substr(0, has_width ? window.ws_col - 1 : 79)));
}

std::string fixed(double value, int decimals) {
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr};
}

std::string duration(double seconds) {
  constexpr std::array<const char*, 4> kUnits = {" s", " ms", " us", " ns"};
  size_t unit = 0;
  for (; seconds < 0.9995 && unit + 1 < kUnits.size(); ++unit) seconds *= 1000;
  if (seconds >= 99.95) return fixed(seconds, 0) + kUnits[unit];
  return fixed(seconds, seconds >= 9.995 ? 1 : 2) + kUnits[unit];
}

}  // namespace tilery::cli
