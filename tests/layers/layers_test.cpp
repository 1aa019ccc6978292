// Which folder may include which.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

// The longest prefix of a file's path gives all that it may include from the project.
const std::map<std::string, std::vector<std::string>> kAllowed = {
    {"include/", {"tilery/"}},
    {"support/", {"support/"}},
    {"ir/", {"support/", "ir/"}},
    {"compiler/",
     {"support/", "ir/", "compiler/compiler.hpp", "compiler/analysis/", "compiler/lower/", "compiler/schedule/"}},
    {"compiler/analysis/", {"support/", "ir/", "compiler/analysis/"}},
    {"compiler/schedule/", {"support/", "ir/", "compiler/analysis/", "compiler/schedule/"}},
    {"compiler/lower/", {"support/", "ir/", "compiler/analysis/", "compiler/lower/"}},
    {"compiler/explain/",
     {"support/", "ir/", "compiler/compiler.hpp", "compiler/analysis/", "compiler/schedule/", "compiler/explain/"}},
    {"compiler/frontend/", {"support/", "ir/", "compiler/frontend/"}},
    {"targets/", {"support/", "ir/", "targets/"}},
    {"targets/arm/", {"support/", "ir/", "targets/arm/", "targets/cpu/", "targets/llvm/loader.hpp"}},
    {"targets/x86/", {"support/", "ir/", "targets/x86/", "targets/cpu/"}},
    {"runtime/",
     {"support/", "ir/", "compiler/compiler.hpp", "compiler/frontend/frontend.hpp", "compiler/explain/explain.hpp",
      "targets/", "runtime/", "include/"}},
    {"runtime/tools.hpp", {"include/"}},
    {"cli/", {"tilery/", "cli/", "runtime/tools.hpp"}},
    // The reference check and the timing work on the IR. The commands see only trial.hpp of them.
    {"cli/trial/",
     {"tilery/", "cli/trial/", "support/", "ir/", "compiler/compiler.hpp", "compiler/frontend/frontend.hpp",
      "compiler/lower/builder.hpp", "targets/targets.hpp", "runtime/"}},
    {"cli/trial/trial.hpp", {"tilery/"}},
    {"blas/", {"tilery/", "blas/"}},
    {"python/", {"tilery/", "python/"}},
    {"bench/", {"tilery/", "bench/"}},
    // These measure the compiler itself: its model and its search.
    {"bench/compiler/", {"support/", "ir/", "compiler/", "targets/", "runtime/", "bench/compiler/"}},
    {"examples/", {"tilery/", "examples/"}},
};

// Headers from outside that belong to one folder, or that only the front end and its callers may see.
bool is_confined(const std::string& file, const std::string& header) {
  if (header.starts_with("llvm")) return !file.starts_with("targets/llvm/module/");
  if (header.starts_with("xbyak")) return !file.starts_with("targets/x86/");
  if (header.starts_with("cli/trial/") && header != "cli/trial/trial.hpp") return !file.starts_with("cli/trial/");
  const bool below_front_end =
      file.starts_with("targets/") || (file.starts_with("compiler/") && !file.starts_with("compiler/frontend/"));
  return below_front_end && header == "ir/problem/problem.hpp";
}

bool may_include(const std::string& file, const std::string& header) {
  if (is_confined(file, header) || header.find("..") != header.npos) return false;
  const bool is_ours = header.starts_with("tilery/") || fs::exists(fs::path(TILERY_SOURCE_DIR) / header);
  const auto rule = std::find_if(kAllowed.rbegin(), kAllowed.rend(),
                                 [&](const auto& entry) { return file.starts_with(entry.first); });
  if (rule == kAllowed.rend()) return false;
  return !is_ours ||
         std::ranges::any_of(rule->second, [&](const std::string& prefix) { return header.starts_with(prefix); });
}

// Empty for any other line.
std::string included_by(std::string line) {
  std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
  const std::string directive = "#include";
  if (!line.starts_with(directive)) return "";
  const size_t begin = directive.size() + 1;
  return line.substr(begin, line.find_first_of("\">", begin) - begin);
}

// Those with a rule, and any other that CMake builds, so that a new folder fails until it has one. Tests may include
// all.
std::set<std::string> source_folders(const fs::path& root) {
  std::set<std::string> folders;
  for (const auto& rule : kAllowed) folders.insert(rule.first.substr(0, rule.first.find('/')));
  std::string build;
  std::getline(std::ifstream(root / "CMakeLists.txt"), build, '\0');
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    const std::string name = entry.path().filename();
    const bool is_layer = build.find("tilery_layer(" + name + " ") != std::string::npos;
    if (entry.is_directory() && (is_layer || fs::exists(entry.path() / "CMakeLists.txt"))) folders.insert(name);
  }
  folders.erase("tests");
  return folders;
}

TEST_CASE("the rules refuse what they should") {
  CHECK(included_by(" # include <a/b.h>  // c") == "a/b.h");
  CHECK(may_include("compiler/lower/a.cpp", "ir/nest/nest.hpp"));
  CHECK(may_include("ir/a.cpp", "vector"));
  CHECK_FALSE(may_include("ir/a.cpp", "compiler/compiler.hpp"));
  CHECK_FALSE(may_include("ir/a.cpp", "../compiler/compiler.hpp"));
  CHECK_FALSE(may_include("compiler/a.cpp", "targets/targets.hpp"));
  CHECK_FALSE(may_include("compiler/lower/a.cpp", "compiler/frontend/frontend.hpp"));
  CHECK_FALSE(may_include("compiler/lower/a.cpp", "ir/problem/problem.hpp"));
  CHECK_FALSE(may_include("targets/a.cpp", "compiler/compiler.hpp"));
  CHECK_FALSE(may_include("targets/arm/a.cpp", "llvm-c/Core.h"));
  CHECK_FALSE(may_include("include/tilery/a.h", "ir/dtype.hpp"));
  CHECK_FALSE(may_include("compiler/schedule/a.cpp", "compiler/lower/builder.hpp"));
  CHECK_FALSE(may_include("compiler/lower/a.cpp", "compiler/schedule/validate.hpp"));
  CHECK_FALSE(may_include("compiler/analysis/a.cpp", "compiler/lower/builder.hpp"));
  CHECK_FALSE(may_include("runtime/a.cpp", "compiler/lower/builder.hpp"));
  CHECK(may_include("cli/a.cpp", "runtime/tools.hpp"));
  CHECK_FALSE(may_include("cli/a.cpp", "runtime/pipeline.hpp"));
  CHECK_FALSE(may_include("cli/a.cpp", "cli/trial/check.hpp"));
  CHECK_FALSE(may_include("runtime/tools.hpp", "runtime/pipeline.hpp"));
  CHECK_FALSE(may_include("python/src/a.cpp", "support/text.hpp"));
  CHECK_FALSE(may_include("unlisted/a.cpp", "vector"));
}

TEST_CASE("each folder includes only what it may") {
  const fs::path root = TILERY_SOURCE_DIR;
  int includes = 0;
  for (const std::string& folder : source_folders(root)) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / folder)) {
      const std::string file = entry.path().lexically_relative(root);
      std::ifstream source(entry.path());
      for (std::string line; entry.is_regular_file() && std::getline(source, line);) {
        const std::string header = included_by(line);
        if (header.empty()) continue;
        ++includes;
        CHECK_MESSAGE(may_include(file, header), file, " includes ", header);
      }
    }
  }
  CHECK(includes > 100);
}

}  // namespace
