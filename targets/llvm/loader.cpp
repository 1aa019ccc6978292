#include "targets/llvm/loader.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <string_view>

#include "support/error.hpp"
#include "targets/llvm/module/interface.hpp"

namespace tilery::core {
namespace {

using Status = LlvmInterface::Status;

constexpr const char* kModuleName = "libtilery_llvm.so";
constexpr size_t kLlvmStackBytes = size_t{16} << 20;

// The kernel's list gives a full path, whatever links led to the file and wherever the process has moved since.
std::string own_file() {
  const auto address = reinterpret_cast<uintptr_t>(&own_file);
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  std::string line(8192, '\0');
  while (maps && std::fgets(line.data(), static_cast<int>(line.size()), maps.get())) {
    char* rest = nullptr;
    const uintptr_t begin = std::strtoull(line.data(), &rest, 16);
    const uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    const std::string_view fields = rest;
    if (begin <= address && address < end && fields.find('/') != fields.npos) {
      return std::string(fields.substr(fields.find('/')));
    }
  }
  Dl_info info{};
  return dladdr(reinterpret_cast<void*>(&own_file), &info) && info.dli_fname ? info.dli_fname : "";
}

const LlvmInterface* load_module() {
  const std::string file = own_file();
  const std::string folder = file.substr(0, file.rfind('/') + 1);
  std::string path = kModuleName;
  for (const char* place : {"", "tilery/", "../" TILERY_LIBDIR "/tilery/", "../lib/tilery/"}) {
    const std::string candidate = text(folder, place, kModuleName);
    if (folder.empty() || access(candidate.c_str(), F_OK) != 0) continue;
    path = candidate;
    break;
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const void* found = module ? dlsym(module, kLlvmInterfaceSymbol) : nullptr;
  if (found) return static_cast<const LlvmInterface*>(found);
  const char* reason = dlerror();
  throw Error(Fault::unavailable,
              text("Arm code and disassembly need Tilery's LLVM module, which did not load from near ", folder, " (",
                   reason ? reason : "unknown reason",
                   "): build Tilery with LLVM 19 or 22 (Debian: llvm-19-dev), and keep that LLVM installed"));
}

// Exit destroys LLVM's tables: it waits for the threads that are inside LLVM, and later callers get an error.
std::shared_mutex in_use;
bool shut_down = false;

// The module is loaded on the caller's thread, which may hold the dynamic linker's lock.
const LlvmInterface& loaded_module() {
  static std::atomic<const LlvmInterface*> loaded = nullptr;
  if (shut_down) throw Error(Fault::unavailable, "LLVM has shut down, because the process is exiting");
  if (!loaded) {
    loaded = load_module();
    std::atexit([] {
      const std::unique_lock lock(in_use);
      shut_down = true;
    });
  }
  return *loaded;
}

// LLVM recurses deeply, and the caller's stack may be small. The thread takes none of the host's signals.
void on_large_stack(FunctionRef<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kLlvmStackBytes);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const auto start = [](void* task) -> void* {
    (*static_cast<FunctionRef<void()>*>(task))();
    return nullptr;
  };
  const int failure = pthread_create(&thread, &attributes, start, &work);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (failure) throw Error(Fault::out_of_memory, "no memory or thread is left to run LLVM on");
  pthread_join(thread, nullptr);
}

void call_module(FunctionRef<Status(const LlvmInterface&, LlvmInterface::Sink)> call) {
  const std::shared_lock lock(in_use);
  const LlvmInterface& module = loaded_module();
  std::string reason;
  Status status = Status::done;
  on_large_stack([&] { status = call(module, [&](std::string_view message) { reason = message; }); });
  if (status == Status::out_of_memory) throw std::bad_alloc();
  if (status == Status::failed) broken("LLVM: ", reason);
}

std::string_view trimmed(std::string_view words) {
  words.remove_prefix(std::min(words.find_first_not_of(" \t"), words.size()));
  return words;
}

}  // namespace

std::string llvm_compile(const std::string& ir) {
  std::string object;
  call_module([&](const LlvmInterface& module, LlvmInterface::Sink error) {
    return module.compile(ir, [&](std::string_view bytes) { object = bytes; }, error);
  });
  return object;
}

std::vector<Instruction> llvm_decode(std::span<const uint8_t> code, Isa isa) {
  std::vector<Instruction> instructions;
  size_t offset = 0;
  const auto add = [&](size_t size, std::string_view line) {
    line = trimmed(line);
    // The prefix {vex} belongs to the mnemonic.
    const size_t gap = std::min(line.find('\t', line.starts_with('{') ? line.find('}') + 2 : 0), line.size());
    std::string mnemonic(line.substr(0, gap));
    std::ranges::replace(mnemonic, '\t', ' ');
    instructions.push_back({offset, size, std::move(mnemonic), std::string(trimmed(line.substr(gap)))});
    offset += size;
  };
  call_module([&](const LlvmInterface& module, LlvmInterface::Sink error) {
    const char* triple = isa == Isa::neon ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu";
    return module.disassemble(triple, {reinterpret_cast<const char*>(code.data()), code.size()}, add, error);
  });
  return instructions;
}

}  // namespace tilery::core
