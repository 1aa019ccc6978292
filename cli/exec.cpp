// tilery exec: runs a program with the BLAS preloaded.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/text.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): this command starts no thread
namespace tilery::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostShapes = 20;
constexpr int kStatusOfSignals = 128;

// A build and a wheel have it beside this program.
std::string library_path() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& each : {folder, folder / TILERY_LIBRARIES_FROM_PROGRAM}) {
    std::string path = (each / "libtilery_blas.so").lexically_normal();
    if (!fs::exists(path)) continue;
    if (path.find_first_of(" :") == std::string::npos) return path;
    throw Error(TILERY_ERROR_UNAVAILABLE, text("LD_PRELOAD cannot name ", path, ", which holds a space or a colon"));
  }
  throw Error(TILERY_ERROR_UNAVAILABLE, text("libtilery_blas.so is neither in ", folder.string(), " nor in ",
                                             TILERY_LIBRARIES_FROM_PROGRAM, " from there"));
}

struct Total {
  double seconds = 0;
  double calls = 0;
};

double number_after(std::string_view line, std::string_view label) {
  double number = 0;
  if (const size_t place = line.find(label); place != std::string_view::npos)
    std::from_chars(line.begin() + place + label.size(), line.end(), number);
  return number;
}

std::string right_aligned(const std::string& cell) {
  constexpr size_t kWidth = 10;
  return std::string(kWidth - std::min(cell.size(), kWidth - 1), ' ') + cell;
}

void print_report(const std::string& path, double elapsed) {
  std::map<std::string, Total> by_spec;
  Total all;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    for (Total* total : {&by_spec[line.substr(0, line.find("  #"))], &all}) {
      total->seconds += number_after(line, "seconds: ");
      total->calls += number_after(line, "calls: ");
    }
  }
  report(text("tilery: ", fixed(all.calls, 0), all.calls == 1 ? " call of " : " calls of ", by_spec.size(),
              by_spec.size() == 1 ? " shape took " : " shapes took ", duration(all.seconds), "; the program ran for ",
              duration(elapsed)));
  if (by_spec.empty())
    return report(
        "A call is not counted if its BLAS is linked statically, if Tilery hands it over, or if a signal or _exit "
        "ends its process.");
  std::vector<std::pair<std::string, Total>> shapes(by_spec.begin(), by_spec.end());
  std::ranges::stable_sort(shapes, {}, [](const auto& shape) { return -shape.second.seconds; });
  report(text(right_aligned("time"), right_aligned("share"), right_aligned("calls"), "  spec"));
  shapes.resize(std::min(shapes.size(), kMostShapes));
  for (const auto& [spec, total] : shapes)
    report(text(right_aligned(duration(total.seconds)),
                right_aligned(fixed(100 * total.seconds / all.seconds, 1) + '%'), right_aligned(fixed(total.calls, 0)),
                "  ", spec));
}

constinit volatile sig_atomic_t child = 0;

// Returns the status that a shell would give.
int run_with_report(char* const* arguments) {
  std::string path = fs::absolute(fs::temp_directory_path() / "tilery-report-XXXXXX");
  const int file = mkstemp(path.data());
  if (file < 0) fail_io(errno, "cannot create ", path);
  close(file);
  setenv("TILERY_BLAS_REPORT", path.c_str(), 1);
  const auto start = std::chrono::steady_clock::now();
  pid_t spawned = 0;
  if (const int cause = posix_spawnp(&spawned, arguments[0], nullptr, nullptr, arguments, environ); cause != 0) {
    fs::remove(path);
    fail_io(cause, "cannot run ", arguments[0]);
  }
  child = spawned;
  // A terminal sends its signals to the program too. Others come to this process alone.
  for (const int signal : {SIGINT, SIGQUIT}) static_cast<void>(std::signal(signal, SIG_IGN));
  for (const int signal : {SIGTERM, SIGHUP}) static_cast<void>(std::signal(signal, [](int own) { kill(child, own); }));
  int status = 0;
  while (waitpid(spawned, &status, 0) < 0)
    if (errno != EINTR) fail_io(errno, "cannot wait for ", arguments[0]);
  print_report(path, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  fs::remove(path);
  return WIFSIGNALED(status) ? kStatusOfSignals + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

void exec(const Request& request) {
  if (request.program.empty()) refuse("exec needs a program, as in: tilery exec -- ./app");
  const char* others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD",
         (others != nullptr && *others != '\0' ? text(library_path(), ':', others) : library_path()).c_str(), 1);
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
  std::vector<char*> arguments;
  arguments.reserve(request.program.size() + 1);
  for (const std::string& word : request.program) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  if (request.report) std::exit(run_with_report(arguments.data()));
  execvp(arguments[0], arguments.data());
  fail_io(errno, "cannot run ", arguments[0]);
}

}  // namespace tilery::cli
// NOLINTEND(concurrency-mt-unsafe)
