#include "runtime/objects.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "targets/object/elf.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

constexpr size_t kLongestName = 200;

// The keywords of C and C++, and the other names that they or their compilers take.
constexpr std::string_view kTakenNames =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl"
    " concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default"
    " delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int linux"
    " long main mutable namespace new noexcept not not_eq NULL nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires restrict return short signed size_t sizeof static static_assert static_cast"
    " std struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unix unsigned using virtual void volatile wchar_t while xor xor_eq ";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// A linker would silently prefer the kernel to the C library's function.
bool is_in_c_library(const std::string& name) {
  return std::ranges::any_of(std::array{"libc.so.6", "libm.so.6"}, [&](const char* file) {
    void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return false;
    const bool found = dlsym(library, name.c_str()) != nullptr;
    dlclose(library);
    return found;
  });
}

void check_name(std::string_view name) {
  const auto fits = [](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.size() > kLongestName) refuse("the name has ", name.size(), " characters; the limit is ", kLongestName);
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, fits)) {
    refuse("the name '", name, "' must be a C identifier: a letter, then letters, digits or underscores");
  }
  if (kTakenNames.find(text(' ', name, ' ')) != kTakenNames.npos)
    refuse("the name '", name, "' is reserved in C or C++");
  if (is_in_c_library(std::string(name))) refuse("the name '", name, "' belongs to the C library");
}

std::string upper_case(std::string_view name) {
  std::string result(name);
  for (char& c : result) c = static_cast<char>(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
  return result;
}

std::string describe_arguments(const Problem& problem) {
  std::string lines;
  int64_t index = 0;
  for (const Argument& argument : arguments(problem)) {
    const std::string range = argument.repeat > 1 ? text(index, " to ", index + argument.repeat - 1) : text(index);
    const char* form = argument.form == Argument::Form::address_list  ? "an array with, for each item, the address of "
                       : argument.form == Argument::Form::number_list ? "an array with, for each item, one "
                                                                      : "";
    const Tensor& tensor = argument.tensor;
    std::string names;
    for (int size = 0; argument.role == Argument::Role::sizes && size < problem.sizes.given_count(); ++size)
      names += text(size == 0 ? ", the values of " : ", ", problem.sizes[size].name);
    lines +=
        text(" *   args[", range, "]  ", argument.name, ": ", form,
             tensor.shape.empty() ? std::string(name_of(tensor.type)) : to_string(tensor, problem.sizes), names, '\n');
    index += argument.repeat;
  }
  return lines;
}

// Where each name's value goes in the array of sizes. Letter case counts in names, so they keep theirs.
std::string size_indices(const std::string& prefix, const SizeTable& sizes) {
  std::string lines;
  for (int index = 0; index < sizes.given_count(); ++index)
    lines += text("#define ", prefix, "_SIZE_", sizes[index].name, ' ', index, '\n');
  return sizes.empty() ? "" : text(lines, "#define ", prefix, "_NAMED_SIZES ", sizes.given_count(), '\n');
}

std::string_view needs(Isa isa) {
  if (isa == Isa::neon) return "AArch64 (Armv8.0)";
  return isa == Isa::avx2 ? "x86-64 with AVX2, FMA and F16C" : "x86-64 with AVX-512 F, BW, DQ and VL";
}

// The optional instructions that a program has.
Extensions extensions_in(const VectorProgram& program, Isa isa) {
  Extensions used = 0;
  for (const Op& op : program.ops) {
    if (op.code != Opcode::dot && op.code != Opcode::dot_lane) continue;
    used |= op.type == DType::f32 ? (isa == Isa::neon ? kBf16 : kAvx512Bf16)
            : isa == Isa::neon    ? kDotprod
            : isa == Isa::avx2    ? kAvxVnni
                                  : kAvx512Vnni;
  }
  return used;
}

std::string header(std::string_view name, Isa isa, Extensions extensions, const std::string& declarations) {
  return text("/* Generated by Tilery, with ", name, ".o. The code needs no library, and runs only on ", needs(isa),
              extensions == 0 ? "" : text(", with ", feature_names({.extensions = extensions})),
              R"(.
 *
 * `args` holds the listed addresses; a tensor's is that of its element at index 0 on every axis. `workspace` is aligned
 * to 64 bytes, may hold anything, serves one call at a time, and may be null if its size is 0. Nothing is checked. */
#ifndef TILERY_OBJECT_)",
              name, "\n#define TILERY_OBJECT_", name, R"(

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
)",
              declarations, R"(
#ifdef __cplusplus
}
#endif

#endif
)");
}

std::string table(std::string_view name, size_t count, const std::string& rows) {
  const std::string count_name = upper_case(name) + "_COUNT";
  return text("\n#define ", count_name, ' ', count, "\nstatic const struct ", name, R"(_kernel {
  const char* spec;
  void (*function)(void* const* args, void* workspace);
  size_t workspace_size;
} )",
              name, "_kernels[", count_name, "] = {\n", rows, "};\n");
}

void make_directories(const std::string& path) {
  for (size_t end = 1; end <= path.size(); ++end) {
    if (end < path.size() && path[end] != '/') continue;
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
      throw Error(Fault::io, text("cannot make the directory '", folder, "': ", std::strerror(errno)));
    }
  }
}

}  // namespace

ObjectFiles compile_object(std::string_view specs, const Options& options, std::string_view name) {
  check_name(name);
  const Target& target = *options.target;
  if (target.isa == Isa::interpreter)
    refuse("the target 'interpreter' has no machine code: choose avx2, avx512 or neon");
  const std::vector<SpecLine> lines = split_specs(specs);
  if (lines.empty()) refuse("there is no spec to emit");

  std::vector<NamedCode> functions;
  std::string declarations;
  std::string rows;
  Extensions extensions = 0;
  for (const SpecLine& line : lines) {
    try {
      const Problem problem = parse_spec(line.spec);
      const VectorProgram program = compile(problem, options).vector;
      const std::string function = lines.size() == 1 ? std::string(name) : text(name, '_', functions.size());
      const std::string size = upper_case(function) + "_WORKSPACE_SIZE";
      functions.push_back({function, emit(program, target)});
      extensions |= extensions_in(program, target.isa);
      declarations +=
          text("\n/* ", to_string(problem), '\n', describe_arguments(problem), " */\nvoid ", function,
               "(void* const* args, void* workspace);\n#define ", size, ' ',
               program.shared_bytes + program.private_bytes, '\n', size_indices(upper_case(function), problem.sizes));
      rows += text("    {\"", to_string(problem), "\", ", function, ", ", size, "},\n");
    } catch (const Error& error) {
      if (lines.size() == 1) throw;
      throw Error(error.fault(), text("line ", line.number, ": ", error.what()));
    }
  }
  if (functions.size() > 1) declarations += table(name, functions.size(), rows);
  return {elf_object(functions, target.isa), header(name, target.isa, extensions, declarations)};
}

void write_object(std::string_view specs, const Options& options, std::string_view name, const std::string& directory) {
  if (directory.empty()) refuse("the directory's name is empty");
  const ObjectFiles files = compile_object(specs, options, name);
  make_directories(directory);
  const std::string stem = text(directory, '/', name);
  replace_files(std::array{stem + ".o", stem + ".h"}, std::array{files.object, files.header});
}

}  // namespace tilery::core
