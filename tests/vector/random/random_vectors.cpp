#include "tests/vector/random/random_vectors.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/vector/shuffle_pattern.hpp"

namespace tilery::test {

using namespace core;

namespace {

constexpr uint64_t kAllKnown = ~uint64_t{0};
constexpr int kMostTemporaries = 6;  // of a step with float arithmetic

uint64_t byte_range(int first, int count) { return (count == 64 ? kAllKnown : (uint64_t{1} << count) - 1) << first; }

bool lane_is_known(uint64_t known, DType type, int lane) {
  return (~known & byte_range(lane * size_of(type), size_of(type))) == 0;
}

// Of a result whose every lane comes from the same lane of a source of type `from`.
uint64_t known_lanes(Lanes lanes, DType from, uint64_t known) {
  uint64_t result = 0;
  for (int lane = 0; lane < lanes.count; ++lane) {
    if (lane_is_known(known, from, lane)) result |= byte_range(lane * size_of(lanes.type), size_of(lanes.type));
  }
  return result;
}

}  // namespace

RandomVectors::RandomVectors(ProgramWriter& writer)
    : w_(writer),
      crowd_(writer.one_of({3, 8, writer.target().features.vector_registers - kMostTemporaries,
                            writer.target().features.vector_registers})) {
  if (writer.one_in(2)) return;
  while (std::ssize(values_) < crowd_) values_.push_back(fetch(lanes_of(any_type())));
}

size_t RandomVectors::open_block() { return std::exchange(outer_, values_.size()); }

void RandomVectors::close_block(size_t outer) {
  for (; values_.size() > outer_; values_.pop_back()) record(values_.back());
  outer_ = outer;
}

void RandomVectors::step() {
  if (std::ssize(values_) >= crowd_ && values_.size() > outer_ && w_.one_in(3)) {
    record(values_.back());
    values_.pop_back();
  }
  const int choice = w_.below(spare() < kMostTemporaries ? 7 : 13);
  if (choice < 2) return move();
  if (choice < 3) return write();
  if (choice < 4) return integer_arithmetic();
  if (choice < 7) return shuffle();
  if (choice < 10) return real_arithmetic();
  choice < 12 ? convert() : products();
}

DType RandomVectors::any_type() { return static_cast<DType>(w_.below(static_cast<int>(DType::c128) + 1)); }

Lanes RandomVectors::lanes_of(DType type) {
  const int whole = w_.target().lanes(type);
  return {type, w_.one_of({whole, whole, part_of(type).count, 1 + w_.below(whole), 1 + w_.below(whole)})};
}

Lanes RandomVectors::part_of(DType type) {
  return {type, 1 << w_.below(std::bit_width(static_cast<unsigned>(w_.target().lanes(type))))};
}

RandomVectors::Value RandomVectors::fetch(Lanes lanes) {
  const uint64_t known = byte_range(0, lanes.bytes());
  if (w_.target().features.masked_moves && size_of(lanes.type) <= 8 && w_.one_in(6))
    return {w_.load(lanes, w_.with_mask(lanes), true), kAllKnown};
  if (w_.one_in(2)) return {w_.load(lanes, w_.somewhere(lanes.bytes())), kAllKnown};
  if (w_.one_in(2)) return {w_.splat(lanes, w_.somewhere(size_of(lanes.type))), known};
  if (w_.one_in(3) || size_of(lanes.type) > 8) return {w_.zero(lanes), kAllKnown};
  const uint64_t bits = w_.one_in(2) ? w_.bits() : 0x3f80'0001'3f80'0001;
  return {w_.constant_bits(lanes, bits >> (64 - 8 * size_of(lanes.type))), known};
}

// A live value, which may die at this use; or a new one, which x86 may fold into it.
RandomVectors::Value RandomVectors::operand(Lanes lanes) {
  if (values_.empty() || (spare() >= kMostTemporaries && w_.one_in(2))) {
    return fetch(w_.one_in(4) ? lanes_of(any_type()) : lanes);
  }
  return values_[w_.below(std::ssize(values_))];
}

// Finds a place for the last op's result, which no op has read yet.
void RandomVectors::keep(Value value) {
  Op& op = w_.program().ops.back();
  const bool full = spare() == 0;
  const auto is_source = [&](const Value& old) { return old.reg == op.a || old.reg == op.b || old.reg == op.c; };
  const auto dying = std::find_if(values_.begin() + static_cast<int>(outer_), values_.end(), is_source);
  if (dying != values_.end() && (full || w_.one_in(3))) {
    *dying = value;
    return;
  }
  // An existing register must stay as well known as earlier ops of a loop, or the other branch, took it to be.
  const size_t first = values_.empty() ? 0 : w_.below(std::ssize(values_));
  for (size_t i = 0; i < values_.size() && (full || w_.one_in(4)); ++i) {
    const size_t place = (first + i) % values_.size();
    Value& old = values_[place];
    if (place < outer_ && (old.known & ~value.known) != 0) continue;
    op.dst = old.reg;
    if (place >= outer_) old.known = value.known;
    return record({old.reg, value.known});
  }
  if (full) return w_.program().ops.pop_back();
  if (std::ssize(values_) >= crowd_) return record(value);
  values_.push_back(value);
  if (w_.one_in(2)) record(value);
}

void RandomVectors::record(Value value) {
  const int whole = w_.target().features.vector_bytes;
  const int leading = std::min(std::countr_one(value.known), whole);
  if (leading > 0) w_.record(leading, [&](Address to) { w_.store({DType::u8, leading}, to, value.reg); });
  for (int at = leading; at < whole;) {
    int bytes = 1 << std::countr_zero(static_cast<unsigned>(at | whole));
    while (bytes > 0 && (~value.known & byte_range(at, bytes)) != 0) bytes /= 2;
    if (bytes > 0) w_.record(bytes, [&](Address to) { w_.store_part({DType::u8, bytes}, at, to, value.reg); });
    at += std::max(bytes, 1);
  }
}

void RandomVectors::move() {
  const Lanes lanes = lanes_of(any_type());
  if (w_.one_in(3)) return keep(fetch(lanes));
  const Value old = operand(lanes);
  const Lanes part = part_of(lanes.type);
  const int place = w_.below(w_.target().features.vector_bytes / part.bytes());
  keep({w_.load_part(part, place * part.count, w_.somewhere(part.bytes()), old.reg),
        old.known | byte_range(place * part.bytes(), part.bytes())});
}

void RandomVectors::write() {
  const Lanes lanes = lanes_of(any_type());
  const Lanes part = part_of(lanes.type);
  const Value value = operand(lanes);
  const auto is_known = [&](int first, int count) { return (~value.known & byte_range(first, count)) == 0; };
  if (is_known(0, lanes.bytes()) && w_.target().features.masked_moves && size_of(lanes.type) <= 8 && w_.one_in(3))
    w_.store(lanes, w_.with_mask(lanes), value.reg, true);
  if (is_known(0, lanes.bytes())) w_.store(lanes, w_.somewhere(lanes.bytes()), value.reg);
  for (int place = w_.below(w_.target().features.vector_bytes / part.bytes()), left = w_.below(4);
       place >= 0 && left > 0; --place, --left) {
    if (!is_known(place * part.bytes(), part.bytes())) continue;
    w_.store_part(part, place * part.count, w_.somewhere(part.bytes()), value.reg);
  }
  if (part.bytes() >= 16 && is_known(0, part.bytes()) && w_.target().features.streaming_stores) {
    w_.stream(part, w_.somewhere(part.bytes(), part.bytes()), value.reg);
    w_.emit({.code = Opcode::fence});
  }
  if (w_.one_in(8)) {
    const Address counter = w_.somewhere(8, 8);
    w_.emit({.code = Opcode::increment,
             .a = counter.base,
             .c = counter.index,
             .shift = counter.shift,
             .imm = counter.offset});
  }
}

void RandomVectors::integer_arithmetic() {
  using enum DType;
  const Opcode code = w_.one_of({Opcode::add, Opcode::subtract, Opcode::multiply, Opcode::maximum, Opcode::bit_and,
                                 Opcode::bit_or, Opcode::bit_xor, Opcode::shift_left, Opcode::shift_right});
  DType type = w_.one_of({i16, i32, u32, u64});
  if (code == Opcode::bit_and || code == Opcode::bit_or || code == Opcode::bit_xor) type = any_type();
  if (code == Opcode::multiply || code == Opcode::maximum) type = code == Opcode::multiply ? i32 : u32;
  if (code == Opcode::shift_right && w_.one_in(3)) type = w_.one_of({u8, u16});
  const Lanes lanes = lanes_of(type);
  Value a = operand(lanes);
  if (code == Opcode::shift_left || code == Opcode::shift_right) {
    const Reg shifted = w_.shift(code, lanes, a.reg, w_.below(8 * int64_t{size_of(lanes.type)}));
    return keep({shifted, known_lanes(lanes, lanes.type, a.known)});
  }
  Value b = operand(lanes);
  if (w_.one_in(2)) std::swap(a, b);
  keep({w_.binary(code, lanes, a.reg, b.reg), known_lanes(lanes, lanes.type, a.known & b.known)});
}

// Of integers: machines round the dot product of bf16 in their own ways, so only whole kernels test that.
void RandomVectors::products() {
  using enum DType;
  const Multiply& multiply = w_.target().multiplies[w_.below(std::ssize(w_.target().multiplies))];
  if (is_float(multiply.sum)) return;
  const Lanes lanes = lanes_of(multiply.sum);
  Value a = operand(lanes);
  if (multiply.sum == i16) a.reg = w_.shift(Opcode::shift_right, {u8, lanes.bytes()}, a.reg, 1);
  if (!multiply.accumulates) {
    const Value b = operand(lanes);
    return keep(
        {w_.binary(Opcode::multiply_pairs, lanes, a.reg, b.reg), known_lanes(lanes, lanes.type, a.known & b.known)});
  }
  const Value start = operand(lanes);
  const Reg sum = w_.shift(Opcode::shift_left, lanes, start.reg, 1);
  const Value b = operand(lanes);
  const int lane = w_.target().features.fma_by_lane && w_.one_in(2) ? w_.below(w_.target().lanes(i32)) : -1;
  w_.dot(lanes, sum, multiply.a, a.reg, multiply.b, b.reg, lane);
  const uint64_t known_in_b = lane < 0 ? b.known : lane_is_known(b.known, i32, lane) ? kAllKnown : 0;
  keep({w_.shift(Opcode::shift_right, lanes, sum, 0), known_lanes(lanes, i32, start.known & a.known & known_in_b)});
}

// Machines differ in which NaN they give, so each becomes all ones.
RandomVectors::Value RandomVectors::canonical(Lanes lanes, Value value) {
  const Reg is_nan = w_.compare(lanes, value.reg, Comparison::not_equal, value.reg);
  return {w_.binary(Opcode::bit_or, lanes, value.reg, is_nan), known_lanes(lanes, lanes.type, value.known)};
}

RandomVectors::Value RandomVectors::without_nan(Lanes lanes, Value value) {
  const Reg is_number = w_.compare(lanes, value.reg, Comparison::equal, value.reg);
  return {w_.binary(Opcode::bit_and, lanes, value.reg, is_number), known_lanes(lanes, lanes.type, value.known)};
}

void RandomVectors::real_arithmetic() {
  const Lanes lanes = lanes_of(w_.one_of({DType::f32, DType::f64}));
  const Opcode code = w_.one_of({Opcode::add, Opcode::subtract, Opcode::multiply, Opcode::divide, Opcode::maximum,
                                 Opcode::minimum, Opcode::fma, Opcode::fma, Opcode::compare});
  const bool is_bound = code == Opcode::maximum || code == Opcode::minimum;
  Value sum;
  if (code == Opcode::fma) sum = canonical(lanes, operand(lanes));
  Value a = is_bound ? without_nan(lanes, operand(lanes)) : operand(lanes);
  Value b = operand(lanes);
  if (!is_bound && w_.one_in(2)) std::swap(a, b);
  const uint64_t known = known_lanes(lanes, lanes.type, a.known & b.known);
  if (code == Opcode::compare)
    return keep({w_.compare(lanes, a.reg, static_cast<Comparison>(w_.below(4)), b.reg), known});
  if (code == Opcode::fma && w_.target().features.fma_by_lane && w_.one_in(2)) {
    const int lane = w_.below(w_.target().lanes(lanes.type));
    w_.fma_lane(lanes, sum.reg, a.reg, b.reg, lane);
    return keep(canonical(lanes, {sum.reg, lane_is_known(b.known, lanes.type, lane) ? a.known & sum.known : 0}));
  }
  if (code == Opcode::fma) {
    w_.fma(lanes, sum.reg, a.reg, b.reg);
    return keep(canonical(lanes, {sum.reg, known & sum.known}));
  }
  Reg result = w_.binary(code, lanes, a.reg, b.reg);
  // Which zero is the greater is the machine's affair; adding one loses the sign.
  if (is_bound) result = w_.binary(Opcode::add, lanes, result, w_.zero(lanes));
  keep(canonical(lanes, {result, known}));
}

void RandomVectors::convert() {
  using enum DType;
  const auto [from, to] = w_.one_of<std::pair<DType, DType>>({{f16, f32},
                                                              {f32, f16},
                                                              {f64, f32},
                                                              {f32, f64},
                                                              {i8, f32},
                                                              {u8, f32},
                                                              {u16, u32},
                                                              {u32, u16},
                                                              {i32, f32},
                                                              {f32, i32},
                                                              {i32, i16},
                                                              {i32, i8},
                                                              {i32, u8}});
  const int count = lanes_of(size_of(from) > size_of(to) ? from : to).count;
  const Lanes source = {from, count};
  const Lanes lanes = {to, count};
  Value value = operand(source);
  if (to == f16) {
    // Bochs 2.7 rounds ties to f16 away from zero, so these programs have none.
    value.reg = w_.binary(Opcode::bit_or, source, value.reg, w_.constant_bits(source, 1));
    value = without_nan(source, value);
  }
  if (to == u16) value.reg = w_.shift(Opcode::shift_right, source, value.reg, 16);
  if (from == i32 && to != f32)
    value.reg = w_.shift(Opcode::shift_right, {to == u8 ? u32 : i32, count}, value.reg, 32 - bits_of(to));
  // Its exponent is then at most 16.
  if (to == i32) value.reg = w_.binary(Opcode::bit_and, source, value.reg, w_.constant_bits(source, 0xc7ffffff));
  value = {w_.convert_once(lanes, from, value.reg), known_lanes(lanes, from, value.known)};
  keep(to == f32 || to == f64 ? canonical(lanes, value) : value);
}

// Chance alone would never hit on the patterns that have instructions of their own.
std::vector<int16_t> RandomVectors::shuffle_indices(Lanes lanes, int sources) {
  const int size = size_of(lanes.type);
  const int unit = std::max(size, 1 << w_.below(5));
  const int whole = w_.target().features.vector_bytes / unit;
  const int group = kShuffleGroupBytes / unit;
  const int reach = std::max(1, whole >> w_.one_of({0, 0, 0, 1, 2}));
  const std::array<int, 2> sides = {w_.below(sources) * whole, w_.below(sources) * whole};
  const int distance = w_.below(group);
  const int half = w_.below(2) * group / 2;
  const int kind = w_.below(9);
  const bool repeats = kind < 5 && !w_.one_in(4);
  std::vector<int> units(whole);
  for (int lane = 0; lane < whole; ++lane) {
    const int within = lane % group;
    const int start = lane - within;
    const std::array<int, 9> kinds = {
        sides[within % 2] + start + half + within / 2,                             // interleaved
        sides[2 * within / group] + start + w_.below(group),                       // picked by halves
        sides[(within + distance) / group] + start + (within + distance) % group,  // aligned
        w_.below(sources) * whole + lane,                                          // blended
        w_.below(sources) * whole + start + w_.below(group),                       // within groups
        sides[2 * lane / whole] + w_.below(reach),                                 // a source for each half
        sides[0] + distance % 2,                                                   // broadcast
        w_.below(sources) * whole + w_.below(reach),
        w_.below(sources) * whole + w_.below(reach)};
    units[lane] = repeats && start > 0 ? units[within] + start : kinds[kind];
  }
  const int holes = w_.one_of({1000, 1000, 8, 2});
  std::vector<int16_t> indices(lanes.count);
  for (int lane = 0; lane < lanes.count; ++lane) {
    indices[lane] =
        static_cast<int16_t>(w_.one_in(holes) ? -1 : (units[lane * size / unit] * unit + lane * size % unit) / size);
  }
  return indices;
}

void RandomVectors::shuffle() {
  const Lanes lanes = lanes_of(w_.one_of({DType::u8, DType::u8, DType::u16, DType::f32, any_type()}));
  const int whole = w_.target().lanes(lanes.type);
  const int sources = w_.one_of({1, 2, 2});
  const std::vector<int16_t> indices = shuffle_indices(lanes, sources);
  const Value a = operand({lanes.type, whole});
  const Value b = sources == 2 ? operand({lanes.type, whole}) : Value{};
  Value result = {w_.shuffle(lanes.type, a.reg, b.reg, indices)};
  if (spare() <= w_.target().features.shuffle_temporaries &&
      ShufflePattern::of(w_.program(), w_.program().ops.back(), w_.target()).needs_temporaries()) {
    return w_.program().ops.pop_back();
  }
  for (int lane = 0; lane < lanes.count; ++lane) {
    const int index = indices[lane];
    if (index < 0 || !lane_is_known((index < whole ? a : b).known, lanes.type, index % whole)) continue;
    result.known |= byte_range(lane * size_of(lanes.type), size_of(lanes.type));
  }
  keep(result);
}

}  // namespace tilery::test
