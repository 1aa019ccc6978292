#include "support.hpp"

#include <dirent.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <thread>

#include "targets/targets.hpp"

// ThreadSanitizer otherwise ends a child of a threaded process as soon as it starts a thread.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "die_after_fork=0 atexit_sleep_ms=0";
}

namespace tilery::test {
namespace {

constexpr const char* kLabel = "RUNTIME_TEST_LABEL";

bool succeeds(pid_t child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& string) { return string.data(); });
  return pointers;
}

}  // namespace

int kernel_count(int quick, int full) {
  const char* wish = std::getenv("TILERY_TEST_FULL");
  if (wish != nullptr && std::string(wish) == "1" && !kSanitized) return full;
  return core::host_isa() == core::Isa::neon || kSanitized ? quick / 20 : quick;
}

void in_new_process(const std::vector<std::string>& variables, FunctionRef<void()> body, const std::string& label) {
  if (const char* wanted = std::getenv(kLabel)) {
    if (wanted == label) body();
    return;
  }
  std::string name = doctest::getContextOptions()->currentTest->m_name;
  std::ranges::replace(name, ',', '?');  // a comma would part two filters
  std::vector<std::string> arguments = {"test_runtime", "--minimal", "--test-case=" + name};
  std::vector<std::string> environment = variables;
  environment.push_back(text(kLabel, "=", label));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with("TILERY_") || variable.starts_with("TILERY_TEST_")) environment.emplace_back(variable);
  }
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, pointers_to(arguments).data(),
                      pointers_to(environment).data()) == 0);
  CHECK_MESSAGE(succeeds(child), label);
}

bool in_fork(FunctionRef<bool()> body) {
  const pid_t child = fork();
  if (child != 0) return succeeds(child);
  alarm(300);  // ends a deadlock
  try {
    _exit(body() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

void in_threads(int count, FunctionRef<void(int)> body) {
  std::latch start(count);
  std::vector<std::jthread> threads(count);
  for (int index = 0; index < count; ++index)
    threads[index] = std::jthread([&, index] {
      start.arrive_and_wait();
      body(index);
    });
}

int count_entries(const std::string& folder) {
  DIR* entries = opendir(folder.c_str());
  int count = 0;
  while (const dirent* entry = readdir(entries)) count += entry->d_name[0] != '.' ? 1 : 0;
  closedir(entries);
  return count;
}

int worker_count() {
  return std::stoi(
      output_of(text("cat /proc/", getpid(), "/task/*/comm | awk '$0 == \"tilery\" {++n} END {print n + 0}'")));
}

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int byte = std::fgetc(pipe); byte != EOF; byte = std::fgetc(pipe)) output += static_cast<char>(byte);
  CHECK(pclose(pipe) == 0);
  return output;
}

std::string scratch_path(const std::string& name) {
  return text(P_tmpdir, "/tilery-test-", std::getenv(kLabel) != nullptr ? getppid() : getpid(), "-", name);
}

std::string failure_of(tilery_status status, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    CHECK(error.status() == status);
    return error.what();
  }
  FAIL("nothing was refused");
  return "";
}

Product::Product(int rows, int columns, int depth)
    : spec(text("matmul f32[", rows, ",", depth, "] f32[", columns, ",", depth, "] trans_b")) {
  for (int index = 0; index < rows * depth; ++index) a.push_back(static_cast<float>(index % 7 - 3));
  for (int index = 0; index < columns * depth; ++index) b.push_back(static_cast<float>(index % 11 - 5));
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[column * depth + k];
      want.push_back(sum);
    }
}

bool Product::is_right(const Kernel& kernel, const Context& context) const {
  std::vector<float> out(want.size(), NAN);
  kernel(context, a.data(), b.data(), out.data());
  return out == want;
}

const Product& large_product() {
  static const Product& product = *new Product(250, 260, 130);  // outlives static destructors
  return product;
}

bool computes_distinct(const Kernel& kernel, int number) {
  const float one = 1;
  float out = 0;
  kernel(&one, &one, &out);
  return out == static_cast<float>(number + 2);
}

}  // namespace tilery::test
