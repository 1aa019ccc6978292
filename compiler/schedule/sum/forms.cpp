#include "compiler/schedule/sum/forms.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Each packed element should serve more than two tiles.
constexpr double kUsesWorthPacking = 12;
// About the model's error between two good schedules of one problem.
constexpr double kModelError = 0.04;
constexpr double kUsesThatHideAShuffle = 128;
// Lanes along the output that are this full leave too little to gain by transposing the other input into them.
constexpr double kFullEnough = 0.8;

class FormFinder {
 public:
  FormFinder(const Nest& nest, const AxisGroups& groups, const Target& target, Breadth breadth)
      : nest_(nest), groups_(groups), target_(target), takes_all_(breadth == Breadth::every_family) {}

  std::vector<Form> find() {
    for (const int axis : vector_axes()) {
      const Role wide = wide_input(axis);
      for (const bool packs_wide : {false, true})
        for (const bool packs_narrow : {false, true})
          if ((!packs_wide || may_pack(wide, axis)) && (!packs_narrow || may_pack(other(wide), axis)) &&
              (packs_wide || !gathers_in_vain(wide, axis)))
            add_tails({axis, wide, packs_wide, packs_narrow});
    }
    add_several_rows();
    return std::move(forms_);
  }

 private:
  Role wide_input(int axis) const {
    const bool by_size = axis == kNone || nest_.moves(kA, axis) == nest_.moves(kB, axis);
    return (by_size ? own_elements(kB) > own_elements(kA) : nest_.moves(kB, axis)) ? kB : kA;
  }

  bool has_name(int axis) const { return nest_.is_named(axis) || nest_.has_named_stride(axis); }

  double own_elements(Role input) const {
    double elements = nest_.has(input) ? 1 : 0;
    for (const int axis : groups_.own[input]) elements *= static_cast<double>(nest_.extents[axis]);
    return elements;
  }

  double input_bytes(Role input) const {
    double bytes = own_elements(input) * size_of(nest_[input].type);
    for (const int axis : groups_.reductions) bytes *= static_cast<double>(nest_.extents[axis]);
    return bytes;
  }

  // The output's contiguous axis, or kNone.
  int output_row() const {
    const auto& strides = nest_[kOut].strides;
    const auto axis = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    return axis < nest_.rank() && axis != nest_.indirect_axis ? axis : kNone;
  }

  // Whether whole vectors of the input lie along the output's rows, so that outer products need no transposition.
  bool lies_along_output(Role input) const {
    return row_ != kNone && nest_.has(input) && nest_[input].strides[row_] == 1 && nest_.extents[row_] >= lanes_ &&
           !nest_.moves(other(input), row_);
  }

  bool has_plain_full_form() const {
    return (lies_along_output(kA) || lies_along_output(kB)) &&
           static_cast<double>(nest_.extents[row_]) >=
               kFullEnough * static_cast<double>(round_up(nest_.extents[row_], lanes_));
  }

  // The contiguous axis of each operand, and for each input its own axis that is nearest in the output.
  std::vector<int> vector_axes() const {
    if (!takes_all_ && has_plain_full_form()) return {row_};
    std::vector<int> axes;
    const auto add = [&](int axis) {
      if (axis != nest_.indirect_axis && std::ranges::find(axes, axis) == axes.end()) axes.push_back(axis);
    };
    for (int axis = 0; axis < nest_.rank(); ++axis)
      for (const Role role : kRoles)
        if (nest_.has(role) && std::abs(nest_[role].strides[axis]) == 1) add(axis);
    for (const Role input : {kA, kB}) {
      const std::vector<int>& own = groups_.own[input];
      if (own.empty()) continue;
      add(own.front());
      if (nest_.extents[own.front()] < lanes_)
        add(*std::ranges::max_element(own, {}, [&](int axis) { return nest_.extents[axis]; }));
    }
    for (int axis = 0; takes_all_ && axis < nest_.rank(); ++axis)
      if (nest_.extents[axis] >= lanes_ / 2) add(axis);
    if (axes.empty() || (groups_.own[kA].empty() && groups_.own[kB].empty())) axes.push_back(kNone);
    return axes;
  }

  // Packing can pay where the input is reused, and it is strided across lanes, converted, or beyond L1.
  bool may_pack(Role input, int vector_axis) const {
    if (!nest_.has(input) || vector_axis == kNone) return false;
    const int indirect = nest_.indirect_axis;
    if (indirect != kNone && nest_.is_counted(indirect) && nest_.is_reduction(indirect)) return false;
    if (takes_all_) return true;
    if (nest_[input].is_packed || (nest_.is_reduction(vector_axis) && lies_along_output(input))) return false;
    const bool in_lanes = nest_.moves(input, vector_axis);
    const double uses = own_elements(other(input));
    if (in_lanes && nest_[input].strides[vector_axis] != 1) return uses > 2 || !has_rows_along_reduction(nest_, input);
    if (uses < kUsesWorthPacking) return false;
    if (nest_[input].type != nest_.packed_type(input)) return true;
    if (input_bytes(input) <= static_cast<double>(target_.caches.l1_bytes) / 2) return false;
    // Rows along the reduction are as good as panels, for an input that is splat.
    return in_lanes || !has_rows_along_reduction(nest_, input);
  }

  // Lanes that are far apart are loaded one by one, and for an input that is used often packing is always cheaper.
  bool gathers_in_vain(Role input, int vector_axis) const {
    return !takes_all_ && may_pack(input, vector_axis) &&
           std::abs(nest_[input].strides[vector_axis]) >= lanes_ / 2 + 2 &&
           own_elements(other(input)) >= 2 * kUsesWorthPacking;
  }

  // With masks, a ragged end is masked or overlaps, whichever costs less. A row that is shorter than a vector can only
  // overlap in narrower vectors.
  void add_tails(Form form) {
    const int axis = form.vector_axis;
    const auto extent = static_cast<uint64_t>(axis == kNone || nest_.is_reduction(axis) ? 0 : nest_.extents[axis]);
    if (target_.features.masked_moves) {
      form.tail = Tail::partial;
      forms_.push_back(form);
      if (std::popcount(extent % lanes_) < 2 || has_name(axis) || (!takes_all_ && !reads_output(nest_.epilogue)))
        return;
      form.tail = Tail::overlap;
      if (extent < static_cast<uint64_t>(lanes_)) form.vector_steps = static_cast<int>(std::bit_floor(extent));
    }
    forms_.push_back(std::move(form));
  }

  // Where the output's rows are short and follow each other, a vector takes several.
  void add_several_rows() {
    std::vector<int> row_axes;
    int64_t row_lanes = 1;
    for (int axis = row_; axis > 0 && axis - 1 != nest_.indirect_axis; --axis) {
      row_axes.insert(row_axes.begin(), axis);
      if (nest_.extents[axis] > lanes_ / 2 / row_lanes || has_name(axis) || has_name(axis - 1)) return;
      row_lanes *= nest_.extents[axis];
      if (nest_[kOut].strides[axis - 1] != row_lanes) return;
      const auto most = static_cast<unsigned>(lanes_ / row_lanes);
      const Tail tail = target_.features.masked_moves ? Tail::partial : Tail::overlap;
      forms_.push_back({axis - 1, wide_input(axis - 1), false, false, tail, 0, row_axes});
      if (!std::has_single_bit(most) && nest_.extents[axis - 1] > most)
        forms_.push_back(
            {axis - 1, wide_input(axis - 1), false, false, tail, static_cast<int>(std::bit_floor(most)), row_axes});
    }
  }

  const Nest& nest_;
  const AxisGroups& groups_;
  const Target& target_;
  bool takes_all_;
  int lanes_ = target_.lanes(nest_.sum_type);
  int row_ = output_row();
  std::vector<Form> forms_;
};

}  // namespace

AxisGroups group_axes(const Nest& nest) {
  AxisGroups groups;
  for (int axis = nest.rank() - 1; axis >= 0; --axis) {
    if (nest.is_reduction(axis)) {
      groups.reductions.push_back(axis);
    } else if (axis == nest.indirect_axis || nest.moves(kA, axis) == nest.moves(kB, axis)) {
      groups.batch.push_back(axis);
    } else {
      groups.own[nest.moves(kA, axis) ? kA : kB].push_back(axis);
    }
  }
  return groups;
}

bool has_rows_along_reduction(const Nest& nest, Role input) {
  for (int axis = 0; nest.has(input) && axis < nest.rank(); ++axis)
    if (std::abs(nest[input].strides[axis]) == 1 && nest.is_reduction(axis)) return true;
  return false;
}

std::vector<Form> find_forms(const Nest& nest, const AxisGroups& groups, const Target& target, Breadth breadth) {
  return FormFinder(nest, groups, target, breadth).find();
}

double handicap(const Nest& nest, const SumSchedule& schedule) {
  const int axis = schedule.vector_axis;
  if (axis == kNone) return 1;
  // The risk fades as more and more FMAs share each transposed or scattered element.
  const auto risk = [&](Role role) {
    double uses = 1;
    for (int each = 0; each < nest.rank(); ++each)
      uses *= nest.moves(role, each) ? 1 : static_cast<double>(nest.extents[each]);
    return kModelError * std::min(1.0, kUsesThatHideAShuffle / uses);
  };
  double factor = 1 + (!schedule.row_axes.empty() ? kModelError : nest[kOut].strides[axis] > 1 ? risk(kOut) : 0);
  for (const Packing& packing : schedule.packings)
    if (packing.operand != kOut && std::abs(nest[packing.operand].strides[axis]) > 1) factor += risk(packing.operand);
  return factor;
}

}  // namespace tilery::core
