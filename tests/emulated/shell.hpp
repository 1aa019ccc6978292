// Running other programs from tests.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace tilery::test {

// What the command printed, on both streams. Throws that if it fails.
inline std::string shell(const std::string& command) {
  FILE* pipe = popen(("(" + command + ") 2>&1").c_str(), "r");
  if (!pipe) throw std::runtime_error("cannot start: " + command);
  std::string output;
  std::array<char, 4096> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), pipe)) output.append(block.data(), size);
  if (pclose(pipe) != 0) throw std::runtime_error("failed: " + command + "\n" + output);
  return output;
}

inline std::string quoted(const std::string& word) {
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(shell("mktemp -d")) { path_.pop_back(); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { [[maybe_unused]] const int status = std::system(("rm -rf " + quoted(path_)).c_str()); }

  const std::string& path() const { return path_; }
  std::string run(const std::string& command) const { return shell("cd " + quoted(path_) + " && " + command); }
  void write(const std::string& name, const std::string& content) const {
    FILE* file = std::fopen((path_ + "/" + name).c_str(), "w");
    const bool written = file && std::fwrite(content.data(), 1, content.size(), file) == content.size();
    if (!file || std::fclose(file) != 0 || !written) throw std::runtime_error("cannot write " + name);
  }

 private:
  std::string path_;
};

}  // namespace tilery::test
