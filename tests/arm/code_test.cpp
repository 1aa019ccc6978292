// What the generated code looks like, by its disassembly.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/frontend/frontend.hpp"
#include "runtime/pipeline.hpp"
#include "targets/llvm/disassemble.hpp"
#include "targets/targets.hpp"
#include "tests/emulated/shell.hpp"

namespace tilery::test {
namespace {

using namespace core;

std::string assembly(const std::string& spec, Isa isa) {
  const Target& target = describe(isa);
  const VectorProgram program = compile(parse_spec(spec), {.target = &target}).vector;
  return disassemble(emit(program, target), program, target);
}

int count(const std::string& lines, std::string_view part) {
  int found = 0;
  for (size_t at = lines.find(part); at != lines.npos; at = lines.find(part, at + 1)) ++found;
  return found;
}

// Each from its label to the jump back.
std::vector<std::string> inner_loops(const std::string& listing) {
  std::vector<std::string> loops;
  for (size_t at = listing.find("inner loop"); at != listing.npos; at = listing.find("inner loop", at + 1)) {
    const size_t begin = listing.rfind('\n', at) + 1;
    const std::string label = listing.substr(begin, listing.find(':', begin) - begin);
    loops.push_back(listing.substr(begin, listing.rfind(" " + label + "\n") - begin));
  }
  return loops;
}

TEST_CASE("the inner loops of products do not spill, and on NEON multiply by lane") {
  for (const Isa isa : {Isa::neon, Isa::avx2, Isa::avx512}) {
    for (const std::string spec : {"matmul f32[512,512] f32[512,512]", "matmul f64[512,512] f64[512,512]",
                                   "matmul f32[197,768] f32[768,768]", "matmul f64[64,200] f64[200,48]"}) {
      CAPTURE(name_of(isa));
      CAPTURE(spec);
      const char* fma = isa == Isa::neon ? "  fmla " : "  vfmadd";
      std::string busiest;
      for (const std::string& loop : inner_loops(assembly(spec, isa))) {
        if (count(loop, fma) == 0) continue;
        CAPTURE(loop);
        CHECK(count(loop, isa == Isa::neon ? "[sp" : "[rsp") == 0);
        if (count(loop, fma) > count(busiest, fma)) busiest = loop;
      }
      CAPTURE(busiest);
      CHECK(count(busiest, fma) >= 8);
      if (isa == Isa::neon) CHECK(count(busiest, ".s[") + count(busiest, ".d[") == count(busiest, fma));
    }
  }
}

TEST_CASE("an assembler turns the Arm listing back into the same bytes") {
  const Target& target = describe(Isa::neon);
  const VectorProgram program =
      compile(parse_spec("matmul f32[37,50] f32[50,29] act=gelu"), {.target = &target}).vector;
  const MachineCode code = emit(program, target);
  REQUIRE(code.bytes.size() >= code.instruction_bytes);
  const TemporaryFolder folder;
  folder.write("kernel.s", disassemble(code, program, target));
  const std::string bytes = folder.run(
      "aarch64-linux-gnu-as kernel.s -o kernel.o && aarch64-linux-gnu-objcopy -O binary -j .text kernel.o bytes && cat "
      "bytes");
  CHECK(bytes == std::string(code.bytes.begin(), code.bytes.end()));
}

TEST_CASE("x86 listings have labels and loop comments, and assemble") {
  for (const Isa isa : {Isa::avx2, Isa::avx512}) {
    const std::string listing = assembly("matmul f32[197,300] f32[300,129] act=gelu", isa);
    CHECK(count(listing, "inner loop over axis") > 0);
    CHECK(count(listing, "[rip + constants+") == count(listing, "[rip"));
    const TemporaryFolder folder;
    folder.write("kernel.s", listing);
    CHECK(folder.run("x86_64-linux-gnu-as kernel.s -o kernel.o && x86_64-linux-gnu-nm -u kernel.o").empty());
  }
}

}  // namespace
}  // namespace tilery::test
