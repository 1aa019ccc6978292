// What the library writes when a variable asks for it. No file stays open, so the host may close or rotate any.
#pragma once

#include <string>
#include <string_view>

namespace tilery::core {

class Executable;

// To TILERY_LOG, if it is set.
void log_line(std::string_view line);

// To TILERY_LOG and to the perf map.
void report_kernel(std::string_view spec, std::string_view comment, const Executable& executable);

// To TILERY_LOG, as a comment, unless a tool has set a handler before its first call of the library.
inline void (*warning_handler)(const std::string&) = nullptr;
void log_warning(const std::string& warning);
constexpr auto kLogWarning = [](const std::string& warning) { log_warning(warning); };

}  // namespace tilery::core
