// Each op of the vector IR in LLVM IR. Arithmetic always uses whole vectors: on NEON that costs nothing more.
#include <algorithm>
#include <array>
#include <bit>

#include "ir/vector/op_traits.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "targets/arm/arm.hpp"
#include "targets/arm/link.hpp"
#include "targets/arm/llvm_function.hpp"
#include "targets/llvm/loader.hpp"

namespace tilery::core::arm {
namespace {

constexpr int kVectorBytes = 16;

// A whole vector as LLVM types it.
struct Layout {
  std::string_view element;
  std::string_view vector;
  int lanes;
};
constexpr Layout kBytes = {"i8", "<16 x i8>", 16};
constexpr Layout kHalfwords = {"i16", "<8 x i16>", 8};
constexpr Layout kWords = {"i32", "<4 x i32>", 4};
constexpr Layout kDoublewords = {"i64", "<2 x i64>", 2};
constexpr Layout kHalves = {"half", "<8 x half>", 8};
constexpr Layout kFloats = {"float", "<4 x float>", 4};
constexpr Layout kDoubles = {"double", "<2 x double>", 2};

const Layout& integers(int bytes) {
  return bytes == 1 ? kBytes : bytes == 2 ? kHalfwords : bytes == 4 ? kWords : kDoublewords;
}

// LLVM keeps floats in vector registers, where integers of the same size might travel through scalar ones.
const Layout& pieces(int bytes) { return bytes < 4 ? integers(bytes) : bytes == 4 ? kFloats : kDoubles; }

std::string shuffle_mask(int count, FunctionRef<int(int)> index) {
  std::string mask = text('<', count, " x i32> <");
  for (int i = 0; i < count; ++i) mask += text(i ? ", i32 " : "i32 ", index(i) < 0 ? "poison" : text(index(i)));
  return mask + '>';
}

class Translator {
 public:
  explicit Translator(const VectorProgram& program) : program_(program), code_(program) {}

  std::string write() {
    return code_.write([&](const Op& op) {
      const OpKind kind = traits_of(op.code).kind;
      Value result = kind == OpKind::integer ? integer_op(op) : kind == OpKind::memory ? memory_op(op) : vector_op(op);
      if (op.dst != kNoReg) code_.assign(op.dst, std::move(result));
    });
  }

 private:
  template <class... Parts>
  Value integer(const Parts&... parts) {
    return code_.instruction("i64", parts...);
  }

  // LLVM 19 folds "address + n" into a load of one lane if the low 32 bits of n are the lane's size, and drops the high
  // bits. So it never sees a large constant, nor a product, from which it could derive one.
  Value hidden(const std::string& name) { return integer(R"(call i64 asm "", "=r,0"(i64 )", name, ") memory(none)"); }
  std::string number(int64_t value) {
    constexpr int64_t kLarge = 1 << 20;
    return value > -kLarge && value < kLarge ? text(value) : hidden(text(value)).name;
  }

  Value shifted(Reg reg, int shift) {
    return shift == 0 ? code_.read(reg) : integer("shl ", code_.read(reg), ", ", shift);
  }

  Value integer_op(const Op& op) {
    constexpr std::array<const char*, 6> kParameters = {"%args", "%shared", "%private", "%phase", "%first", "%end"};
    const std::string b = op.b == kNoReg ? number(op.imm) : shifted(op.b, op.shift).name;
    switch (op.code) {
      case Opcode::parameter:
        return {"i64", kParameters.at(op.imm)};
      case Opcode::integer:
        return {"i64", b};
      case Opcode::data_address:
        return integer("add i64 ptrtoint (ptr @", kDataSymbol, " to i64), ", op.imm * sizeof(int64_t));
      case Opcode::load_integer:
        if (size_of(op.type) == 8) return load("i64", address(op));
        return integer("zext ", load("i32", address(op)), " to i64");
      case Opcode::offset:
        return b == "0" ? code_.read(op.a) : integer("add ", code_.read(op.a), ", ", b);
      case Opcode::scale:
        return hidden(integer("mul ", code_.read(op.a), ", ", b).name);
      case Opcode::mask:
        return integer("and ", code_.read(op.a), ", ", b);
      case Opcode::least:
        return integer("call i64 @llvm.smin.i64(", code_.read(op.a), ", i64 ", b, ')');
      case Opcode::quotient:
        return integer("udiv ", code_.read(op.a), ", ", b);
      default:
        broken("no NEON form of ", traits_of(op.code).name);
    }
  }

  Value address(const Op& op, int further = 0) {
    Value base = code_.instruction("ptr", "inttoptr ", code_.read(op.a), " to ptr");
    if (op.c != kNoReg) base = code_.instruction("ptr", "getelementptr i8, ", base, ", ", shifted(op.c, op.shift));
    const int64_t offset = wrapping_add(op.imm, further);
    return offset == 0 ? base : code_.instruction("ptr", "getelementptr i8, ", base, ", i64 ", number(offset));
  }
  Value load(std::string_view type, const Value& from) {
    return code_.instruction(type, "load ", type, ", ", from, ", align 1");
  }

  // A run of bytes moves in falling powers of two, each of them a lane of its own size.
  Value load_bytes(const Op& op, Value into, int first, int count) {
    if (count == kVectorBytes) return load(pieces(size_of(op.type)).vector, address(op));
    for (int done = 0, size = 0; done < count; done += size) {
      size = static_cast<int>(std::bit_floor<unsigned>(count - done));
      const Layout& layout = pieces(size);
      const Value piece = load(layout.element, address(op, done));
      into = insert(code_.bitcast(into, layout.vector), piece, (first + done) / size);
    }
    return into;
  }

  void store_bytes(const Op& op, int first, int count) {
    for (int done = 0, size = 0; done < count; done += size) {
      size = static_cast<int>(std::bit_floor<unsigned>(count - done));
      const Layout& layout = pieces(size);
      const Value piece = size == kVectorBytes
                              ? code_.read(op.b)
                              : code_.instruction(layout.element, "extractelement ", code_.read(op.b, layout.vector),
                                                  ", i32 ", (first + done) / size);
      code_.statement("store ", piece, ", ", address(op, done), ", align 1");
    }
  }

  Value memory_op(const Op& op) {
    const int size = size_of(op.type);
    switch (op.code) {
      case Opcode::load:
        return load_bytes(op, {"", "zeroinitializer"}, 0, op.lanes * size);
      case Opcode::load_part:
        return load_bytes(op, code_.read(op.b), op.lane * size, op.lanes * size);
      case Opcode::splat:
        return size == kVectorBytes ? load_bytes(op, {}, 0, size)
                                    : broadcast(pieces(size), load_bytes(op, {}, 0, size), 0);
      case Opcode::store:
      case Opcode::stream:  // Arm cores notice whole-line writes by themselves
        store_bytes(op, 0, op.lanes * size);
        break;
      case Opcode::store_part:
        store_bytes(op, op.lane * size, op.lanes * size);
        break;
      case Opcode::fence:
        code_.statement("fence release");
        break;
      case Opcode::prefetch:
        code_.statement("call void @llvm.prefetch.p0(", address(op), ", i32 0, i32 ", 4 - op.lane, ", i32 1)");
        break;
      case Opcode::increment:
        code_.instruction("i64", "atomicrmw add ", address(op), ", i64 1 monotonic");
        break;
      case Opcode::move_bytes:
        code_.statement("call void @move_bytes(", code_.read(op.a), ", ", code_.read(op.b), ", ", code_.read(op.c),
                        ')');
        break;
      default:
        broken("no NEON form of ", traits_of(op.code).name);
    }
    return {};
  }

  Value insert(const Value& into, const Value& element, int lane) {
    return code_.instruction(into.type, "insertelement ", into, ", ", element, ", i32 ", lane);
  }
  Value pick(std::string_view type, int count, const Value& a, const std::string& b, FunctionRef<int(int)> index) {
    return code_.instruction(type, "shufflevector ", a, ", ", a.type, ' ', b, ", ", shuffle_mask(count, index));
  }
  Value broadcast(const Layout& layout, const Value& from, int lane) {
    return pick(layout.vector, layout.lanes, from, "undef", [&](int) { return lane; });
  }
  Value low_part(std::string_view type, int count, const Value& from) {
    return pick(type, count, from, "undef", [](int i) { return i; });
  }
  Value as_whole(const Layout& layout, const Value& half) { return low_part(layout.vector, layout.lanes, half); }
  Value cast(const char* name, const Value& from, std::string_view to) {
    return code_.instruction(to, name, ' ', from, " to ", to);
  }
  static std::string splat(const Layout& layout, int64_t bits) {
    const int unused = 64 - 8 * kVectorBytes / layout.lanes;
    return text("splat (", layout.element, ' ', static_cast<int64_t>(static_cast<uint64_t>(bits) << unused) >> unused,
                ')');
  }

  Value binary(const char* name, const Layout& layout, const Op& op) {
    const Value a = code_.read(op.a, layout.vector);
    return code_.instruction(layout.vector, name, ' ', a, ", ",
                             op.b == kNoReg ? splat(layout, op.imm) : code_.read(op.b, layout.vector).name);
  }

  Value intrinsic(const char* name, const Op& op) {
    const Layout& layout = pieces(size_of(op.type));
    std::string operands = text(code_.read(op.a, layout.vector), ", ");
    const Value b = code_.read(op.b, layout.vector);
    operands += op.code == Opcode::fma_lane ? broadcast(layout, b, op.lane) : b;
    if (op.code == Opcode::fma || op.code == Opcode::fma_lane)
      operands += text(", ", code_.read(op.dst, layout.vector));
    return code_.instruction(layout.vector, "call ", layout.vector, " @llvm.", name,
                             layout.lanes == 4 ? ".v4f32(" : ".v2f64(", operands, ')');
  }

  template <class... More>
  Value call(const Layout& result, std::string_view name, const Value& first, const More&... more) {
    return code_.instruction(result.vector, "call ", result.vector, " @", name, '(', first, text(", ", more)..., ')');
  }

  Value dot(const Op& op) {
    const DType type = dot_type_a(op.imm);
    const std::string_view factors = type == DType::bf16 ? "<8 x bfloat>" : kBytes.vector;
    const Layout& sums = type == DType::bf16 ? kFloats : kWords;
    const Value b = op.code == Opcode::dot ? code_.read(op.b) : broadcast(sums, code_.read(op.b, sums.vector), op.lane);
    const char* name = type == DType::bf16 ? "bfdot.v4f32.v8bf16"
                       : type == DType::i8 ? "sdot.v4i32.v16i8"
                                           : "udot.v4i32.v16i8";
    const Value sum = code_.read(op.dst, sums.vector);
    const Value a = code_.read(op.a, factors);
    return call(sums, text("llvm.aarch64.neon.", name), sum, a, code_.bitcast(b, factors));
  }

  Value multiply_pairs(const Op& op) {
    const bool of_bytes = op.type == DType::i16;
    const Layout& narrow = of_bytes ? kBytes : kHalfwords;
    const Layout& wide = of_bytes ? kHalfwords : kWords;
    const char* suffix = of_bytes ? ".v8i16" : ".v4i32";
    const auto products = [&](int first) {
      const auto half = [&](Reg reg) {
        return pick(of_bytes ? "<8 x i8>" : "<4 x i16>", wide.lanes, code_.read(reg, narrow.vector), "undef",
                    [&](int i) { return first + i; });
      };
      const Value a = half(op.a);
      return call(wide, text("llvm.aarch64.neon.smull", suffix), a, half(op.b));
    };
    const Value low = products(0);
    return call(wide, text("llvm.aarch64.neon.addp", suffix), low, products(wide.lanes));
  }

  Value vector_op(const Op& op) {
    constexpr std::array<const char*, 4> kComparisons = {"fcmp oeq", "fcmp une", "fcmp olt", "fcmp ogt"};
    const Layout& bits = integers(size_of(op.type));
    const Layout& floats = pieces(size_of(op.type));
    switch (op.code) {
      case Opcode::constant:
        return op.imm == 0 ? Value{floats.vector, "zeroinitializer"} : Value{bits.vector, splat(bits, op.imm)};
      case Opcode::add:
        return is_float(op.type) ? binary("fadd", floats, op) : binary("add", bits, op);
      case Opcode::subtract:
        return is_float(op.type) ? binary("fsub", floats, op) : binary("sub", bits, op);
      case Opcode::multiply:
        return is_float(op.type) ? binary("fmul", floats, op) : binary("mul", bits, op);
      case Opcode::divide:
        return binary("fdiv", floats, op);
      case Opcode::maximum:
        if (is_float(op.type)) return intrinsic("maximum", op);
        return call(kWords, "llvm.umax.v4i32", code_.read(op.a, kWords.vector), code_.read(op.b, kWords.vector));
      case Opcode::minimum:
        return intrinsic("minimum", op);
      case Opcode::fma:
      case Opcode::fma_lane:
        return intrinsic("fma", op);
      case Opcode::dot:
      case Opcode::dot_lane:
        return dot(op);
      case Opcode::multiply_pairs:
        return multiply_pairs(op);
      case Opcode::bit_xor:
        return binary("xor", bits, op);
      case Opcode::bit_and:
        return binary("and", bits, op);
      case Opcode::bit_or:
        return binary("or", bits, op);
      case Opcode::shift_left:
        return binary("shl", bits, op);
      case Opcode::shift_right:
        return binary(op.type == DType::i16 || op.type == DType::i32 ? "ashr" : "lshr", bits, op);
      case Opcode::compare:
        return cast("sext",
                    {bits.lanes == 4 ? "<4 x i1>" : "<2 x i1>", binary(kComparisons.at(op.lane), floats, op).name},
                    bits.vector);
      case Opcode::convert:
        return convert(op);
      case Opcode::shuffle:
        return shuffle(op, floats);
      default:
        broken("no NEON form of ", traits_of(op.code).name);
    }
  }

  Value convert(const Op& op) {
    const auto source = [&](const Layout& layout) { return code_.read(op.a, layout.vector); };
    const auto widen = [&](const char* name, const Value& halfwords) {
      return cast(name, low_part("<4 x i16>", 4, halfwords), kWords.vector);
    };
    const auto from = static_cast<DType>(op.lane);
    switch (from) {
      case DType::f16:
        return cast("fpext", low_part("<4 x half>", 4, source(kHalves)), kFloats.vector);
      case DType::f64:
        return as_whole(kFloats, cast("fptrunc", source(kDoubles), "<2 x float>"));
      case DType::f32:
        if (op.type == DType::i32) return call(kWords, "llvm.aarch64.neon.fcvtns.v4i32.v4f32", source(kFloats));
        if (op.type == DType::f16) return as_whole(kHalves, cast("fptrunc", source(kFloats), "<4 x half>"));
        return cast("fpext", low_part("<2 x float>", 2, source(kFloats)), kDoubles.vector);
      case DType::u16:
        return widen("zext", source(kHalfwords));
      case DType::i32:
      case DType::u32: {
        if (op.type == DType::f32) return cast("sitofp", source(kWords), kFloats.vector);
        const Value halfwords = as_whole(kHalfwords, cast("trunc", source(kWords), "<4 x i16>"));
        return size_of(op.type) == 2 ? halfwords : as_whole(kBytes, cast("trunc", halfwords, "<8 x i8>"));
      }
      default: {
        const char* extend = from == DType::i8 ? "sext" : "zext";
        return cast("sitofp", widen(extend, cast(extend, low_part("<8 x i8>", 8, source(kBytes)), kHalfwords.vector)),
                    kFloats.vector);
      }
    }
  }

  Value shuffle(const Op& op, const Layout& layout) {
    const int parts = size_of(op.type) == kVectorBytes ? 2 : 1;
    const Value a = code_.read(op.a, layout.vector);
    const std::string b = op.b == kNoReg ? "undef" : code_.read(op.b, layout.vector).name;
    return pick(layout.vector, layout.lanes, a, b, [&](int i) {
      return i / parts < op.lanes ? program_.shuffles[op.imm + i / parts] * parts + i % parts : -1;
    });
  }

  const VectorProgram& program_;
  LlvmFunction code_;
};

// llvm.memcpy would call the C library. A size from `width` to twice that takes two moves, which may overlap.
std::string move_bytes_function() {
  std::string body = R"(
define internal void @move_bytes(i64 %to_address, i64 %from_address, i64 %size) #0 {
entry:
  %to = inttoptr i64 %to_address to ptr
  %from = inttoptr i64 %from_address to ptr
  %long = icmp ugt i64 %size, 64
  %last = sub i64 %size, 64
  br i1 %long, label %loop, label %try32
loop:
  %done = phi i64 [0, %entry], [%next, %loop]
)";
  int count = 0;
  const auto move = [&](int width, const std::string& offset) {
    const int id = count++;
    body += text("  %from", id, " = getelementptr i8, ptr %from, i64 ", offset, "\n  %to", id,
                 " = getelementptr i8, ptr %to, i64 ", offset, "\n  call void @llvm.memcpy.inline.p0.p0.i64(ptr %to",
                 id, ", ptr %from", id, ", i64 ", width, ", i1 false)\n");
  };
  move(64, "%done");
  body +=
      "  %next = add i64 %done, 64\n  %more = icmp ult i64 %next, %last\n  br i1 %more, label %loop, label "
      "%tail\ntail:\n";
  move(64, "%last");
  body += "  ret void\n";
  for (int width = 32; width > 0; width /= 2) {
    body += text("try", width, ":\n  %rest", width, " = sub i64 %size, ", width, "\n  %fits", width,
                 " = icmp sge i64 %rest", width, ", 0\n  br i1 %fits", width, ", label %move", width, ", label %try",
                 width / 2, "\nmove", width, ":\n");
    move(width, "0");
    move(width, text("%rest", width));
    body += "  ret void\n";
  }
  return body + "try0:\n  ret void\n}\n";
}

}  // namespace

std::string to_llvm_ir(const VectorProgram& program, const Target& target) {
  ensure(target.isa == Isa::neon, "only Arm code goes through LLVM");
  std::string module = text("target triple = \"aarch64-unknown-linux-gnu\"\n\n");
  if (!program.data.empty()) module += text('@', kDataSymbol, " = external hidden constant [0 x i64]\n\n");
  module += text("define void @kernel(i64 %args, i64 %shared) #0 {\n");
  std::string body = Translator(program).write();
  const std::string prologue = text("  %private = add i64 %shared, ", program.shared_bytes, '\n');
  if (program.has_task_entry) {
    module +=
        text(prologue, "  tail call void @", kTaskSymbol, "(i64 %args, i64 %shared, i64 %private, i64 -1, i64 0, i64 ",
             kAllTasks, ")\n  ret void\n}\n\ndefine hidden void @", kTaskSymbol,
             "(i64 %args, i64 %shared, i64 %private, i64 %phase, i64 %first, i64 %end) #0 {\n");
  } else {
    body.insert(body.find('\n') + 1, prologue);
  }
  module += body + "}\n";
  if (std::ranges::any_of(program.ops, [](const Op& op) { return op.code == Opcode::move_bytes; }))
    module += move_bytes_function();
  // x18 belongs to the platform. A table of jumps would hold addresses. Nothing past Armv8.0 is used but the program's
  // own dot products: the instructions of BTI and of signed return addresses are no-ops there.
  const auto has_dot = [&](DType sum) {
    return std::ranges::any_of(program.ops, [&](const Op& op) {
      return (op.code == Opcode::dot || op.code == Opcode::dot_lane) && op.type == sum;
    });
  };
  return text(module, R"(
attributes #0 = { nounwind uwtable "branch-target-enforcement" "sign-return-address"="non-leaf" "sign-return-address-key"="a_key" "no-builtins" "no-jump-tables"="true" "target-cpu"="generic" "tune-cpu"="neoverse-n1" "target-features"="+neon,+reserve-x18)",
              has_dot(DType::i32) ? ",+dotprod" : "", has_dot(DType::f32) ? ",+bf16" : "", "\" }\n");
}

MachineCode emit(const VectorProgram& program, const Target& target) {
  return link(llvm_compile(to_llvm_ir(program, target)), program.data);
}

}  // namespace tilery::core::arm
