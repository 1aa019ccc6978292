#include <algorithm>

#include "ir/nest/nest.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

void verify_temporary(const Program& program, const Nest& nest, const Operand& operand) {
  int64_t lowest = operand.offset;
  int64_t highest = operand.offset;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const int64_t reach = operand.distance(axis, nest.extents[axis] - 1);
    (reach < 0 ? lowest : highest) += reach;
  }
  if (is_4_bit(operand.type)) highest /= 2;
  const int size = size_of(operand.type);
  ensure(operand.index + lowest * size >= 0 && operand.index + (highest + 1) * size <= program.temporary_bytes,
         "a temporary lies outside the workspace");
}

void verify_operand(const Program& program, const Nest& nest, const Operand& operand) {
  ensure(operand.strides.size() == nest.extents.size(), "an operand needs one stride for each axis");
  ensure(operand.named_strides.empty() || operand.named_strides.size() == nest.extents.size(),
         "an operand's named strides do not fit its axes");
  if (operand.indirect()) {
    ensure(nest.indirect_axis != kNone && operand.strides[nest.indirect_axis] == 0,
           "an indirect operand needs an indirect axis, and no stride along it");
  }
  if (operand.place != Place::temporary) {
    const int64_t count = operand.place == Place::argument_run ? nest.extents[nest.indirect_axis] : 1;
    ensure(operand.index >= 0 && operand.index + count <= program.argument_count, "an operand names no argument");
  }
}

bool reduces(const Nest& nest) {
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (nest.is_reduction(axis) && (nest.extents[axis] > 1 || nest.varies(axis))) return true;
  }
  return false;
}

void verify_epilogue_op(const Nest& nest, const EpilogueOp& op) {
  ensure((op.kind == EpilogueOp::Kind::activate) == (op.activation != Activation::none), "an activation is misplaced");
  if (op.operand == kNone)
    return ensure(op.takes_scalar() || op.adds() ? !op.has_constant(0) : op.kind == EpilogueOp::Kind::activate,
                  "an op of the epilogue lacks its operand");
  ensure(op.operand > nest.inputs && op.operand < std::ssize(nest.operands),
         "the epilogue names no operand of its own");
  const Operand& operand = nest.operands[op.operand];
  ensure(!op.takes_scalar() || operand.type == nest.sum_type, "a scalar lacks the sum's type");
  ensure(op.kind != EpilogueOp::Kind::accumulate || (operand.type == nest.sum_type && nest[kOut].type == nest.sum_type),
         "a compensated output, or its residual, lacks the sum's type");
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (!nest.moves(operand, axis) || nest.most(axis) == 1) continue;
    ensure(!nest.is_reduction(axis), "an operand of the epilogue moves along a reduction");
    ensure(!op.takes_scalar() || axis == nest.indirect_axis, "a scalar moves along a direct axis");
  }
}

void verify_complex(const Nest& nest) {
  for (int index = 0; const Operand& operand : nest.operands) {
    const bool is_input = nest.body == Body::sum && index != kOut && index <= nest.inputs;
    ensure(!operand.is_conjugated || (is_input && is_complex(operand.type)),
           "a conjugate is no complex input of a sum");
    ++index;
  }
  const bool sums_complex = nest.body == Body::sum && is_complex(nest.sum_type);
  for (const EpilogueOp& op : nest.epilogue)
    ensure(sums_complex ? op.operand != kNone || op.takes_scalar() : op.imaginary == 0,
           "an op of the epilogue does not fit the sum's type");
  if (!sums_complex) return;
  const auto is_real = [&](Role role) { return !nest.has(role) || !is_complex(nest[role].type); };
  ensure(!is_real(kOut) && !(nest.has(kA) && is_real(kA) && is_real(kB)),
         "a complex sum's output, or all its inputs, are real");
}

void verify_sum(const Nest& nest) {
  ensure(nest.has(kA) || !reduces(nest), "a nest without inputs has a reduction");
  for (const Operand& operand : nest.operands)
    ensure(is_code(operand.type) ? nest.sum_type != DType::f64
                                 : sum_type(operand.type) == nest.sum_type || operand.type == part_type(nest.sum_type),
           "an operand's dtype does not fit the sum's");
  for (int axis = 0; nest.is_coded() && axis < nest.rank(); ++axis)
    ensure(axis == nest.rank() - 1 ? nest.is_reduction(axis) : !nest.is_reduction(axis) || nest.most(axis) == 1,
           "a coded sum needs one reduction, as its last axis");
  ensure(nest.is_coded() || nest.codes == decltype(nest.codes){}, "a sum of floats has scales or zeros");
  for (const EpilogueOp& op : nest.epilogue) verify_epilogue_op(nest, op);
  for (const EpilogueOp& op : EpilogueParts(nest.epilogue).last_block)
    ensure(op.kind != EpilogueOp::Kind::add_output, "the old output is read after partial sums may have replaced it");
}

void verify_nest(const Program& program, const Nest& nest, const Ints& bounds) {
  ensure(std::ranges::all_of(nest.extents, [](int64_t extent) { return extent > 0; }), "an extent is not positive");
  ensure(nest.inputs <= kB && nest.inputs < std::ssize(nest.operands) && nest.operands.size() <= kMostOperands,
         "a nest has too few or too many operands");
  ensure(nest.indirect_axis >= kNone && nest.indirect_axis < nest.rank(), "the indirect axis is no axis");
  ensure(nest.count_argument == kNone ||
             (nest.indirect_axis != kNone && nest.count_argument >= 0 && nest.count_argument < program.argument_count),
         "a count needs an indirect axis and an argument");
  ensure(nest.named_extents.empty() || nest.named_extents.size() == nest.extents.size(),
         "the named extents do not fit the axes");
  ensure(nest.indirect_axis == kNone || !nest.is_named(nest.indirect_axis), "the indirect axis has a name");
  for (const Operand& operand : nest.operands) verify_operand(program, nest, operand);
  if (std::ranges::count(nest.operands, Place::temporary, &Operand::place) > 0) {
    const Nest largest = with_values(nest, bounds);
    for (const Operand& operand : largest.operands)
      if (operand.place == Place::temporary && std::ranges::count(largest.extents, 0) == 0)
        verify_temporary(program, largest, operand);
  }
  verify_complex(nest);
  if (nest.body == Body::sum) return verify_sum(nest);
  ensure(nest.inputs == 1 && nest.operands.size() == 2 && nest.epilogue.empty(), "a copy has out and a alone");
  ensure(!reduces(nest), "a copy has a reduction");
}

}  // namespace

void verify(const Program& program) {
  ensure(program.temporary_bytes >= 0 && program.temporary_bytes % kCacheLine == 0,
         "the temporaries do not fill whole cache lines");
  if (const auto& loop = program.shared_loop) {
    ensure(loop->first_phase < loop->end_phase && loop->end_phase <= program.phases.size() &&
               std::ssize(loop->steps) == program.argument_count,
           "the shared loop does not fit the program");
    ensure(!loop->parallel || loop->end_phase - loop->first_phase == program.phases.size(),
           "a phase lies outside a parallel shared loop");
  }
  const Ints bounds = program.sizes.values(program.sizes.column(&NamedSize::bound));
  for (const Phase& phase : program.phases) {
    ensure(!phase.nests.empty(), "a phase has no nest");
    for (const Nest& nest : phase.nests) {
      ensure(nest.body == Body::copy || phase.nests.size() == 1, "a sum shares its phase");
      verify_nest(program, nest, bounds);
    }
  }
}

}  // namespace tilery::core
