#include "compiler/schedule/copy/choose.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/schedule/copy/recipe.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "compiler/schedule/tasks.hpp"
#include "compiler/schedule/validate.hpp"

namespace tilery::core {
namespace {

// Groups are streamed only in pieces so long that the lines at their ends, which they half fill, cost little.
constexpr int64_t kShortestStreamedPiece = 1024;

// So many of a tile's lines in one set of L1 leave too few ways for the other side's.
constexpr int64_t kCrowd = 4;

bool fits(const Nest& nest, int64_t cache_bytes) { return 2 * written_bytes(nest) <= static_cast<double>(cache_bytes); }

int64_t byte_stride(const Nest& nest, Role role, int axis) {
  return wrapping_multiply(std::abs(nest[role].strides[axis]), size_of(nest[role].type));
}

// How many of `count` lines at that distance compete for one set of L1.
int64_t lines_in_one_set(int64_t count, int64_t stride, const Target& target) {
  return stride == 0 ? 0
                     : std::llround(static_cast<double>(count) /
                                    places_in_way(stride, static_cast<double>(count), kCacheLine, target));
}

// The bytes that the output holds in one piece.
int64_t contiguous_bytes(const Nest& nest) {
  int64_t elements = 1;
  for (int found = 0; found < nest.rank(); ++found)
    for (int axis = 0; axis < nest.rank(); ++axis)
      if (nest[kOut].strides[axis] == elements) elements *= nest.extents[axis];
  return elements * size_of(nest[kOut].type);
}

bool fills_lines(const Nest& nest) {
  const int64_t piece = contiguous_bytes(nest);
  return piece >= kShortestStreamedPiece || static_cast<double>(piece) == written_bytes(nest);
}

// Rows are read in the input's order from a few places at once, so that they join up in the output.
CopyRecipe for_rows(const Nest& nest, const CopyShape& shape, const Target& target, bool is_large) {
  if (shape.row == kNone) return {};
  const bool streams = is_large && fills_lines(nest);
  const int64_t piece = target.prefetcher.streams * std::min(nest.extents[shape.row] * shape.out_size, kPageBytes / 8);
  if (piece < kShortestStreamedPiece || nest.indirect_axis != kNone || fits(nest, target.caches.l2_bytes))
    return {.streams = streams};
  return {.out_run = piece, .blocks_by_input = true, .streams = streams};
}

// Small tiles, in the output's order, within strips of the input's rows. The lines of a strip's present columns stay in
// L1 or L2 until all of them are used, and only a few lines of the output are open at a time.
CopyRecipe in_strips(const CopyShape& shape, int64_t tile_column = kCacheLine / 2) {
  constexpr int64_t kStripRows = 256;
  return {.tile_row = kCacheLine / 2,
          .tile_column = tile_column,
          .out_run = kStripRows * shape.out_size,
          .blocks_by_input = true};
}

// A tile comes back to each of its lines, and lines that crowd one set may be gone by then. So it is short across the
// side that crowds, and its loop follows that side's lines.
CopyRecipe for_cached_transpose(const Nest& nest, const CopyShape& shape, const Target& target) {
  if (fits(nest, target.caches.l1_bytes)) return {};
  const int64_t rows = std::min(kCacheLine / shape.out_size, nest.extents[shape.row]);
  const int64_t columns =
      std::min<int64_t>({kCacheLine / shape.in_size, target.prefetcher.streams, nest.extents[shape.column]});
  const int64_t in_crowd = lines_in_one_set(rows, byte_stride(nest, kA, shape.row), target);
  const int64_t out_crowd = lines_in_one_set(columns, byte_stride(nest, kOut, shape.column), target);
  // Aligning takes four times the code.
  const bool aligns = !fits(nest, 4 * target.caches.l1_bytes);
  const bool writes_lines = byte_stride(nest, kOut, shape.column) % kCacheLine == 0;
  if (out_crowd >= kCrowd && !writes_lines)
    return in_crowd < kCrowd ? in_strips(shape, std::max<int64_t>(kShuffleGroupBytes, kCrowd * shape.in_size))
                             : in_strips(shape);
  if (in_crowd >= kCrowd && in_crowd >= kCrowd * out_crowd)
    return {.tile_row = kCacheLine / 2, .in_run = 4 * kCacheLine, .out_run = 4 * kCacheLine, .tiles_by_input = true};
  if (out_crowd >= 2 * kCrowd && in_crowd <= 1)
    return {.tile_column = kShuffleGroupBytes, .in_run = 4 * kCacheLine, .out_run = 4 * kCacheLine, .aligns = aligns};
  // Whole lines can be written in any order, so the input is read in its own. Short rows of the output go faster in
  // longer pieces, as far as the hardware prefetches the input for them.
  const bool has_short_rows = nest.extents[shape.row] <= nest.extents[shape.column];
  if (out_crowd <= 1 && in_crowd < 2 * kCrowd && writes_lines && aligns)
    return {.tile_column = kShuffleGroupBytes,
            .out_run = has_short_rows ? int64_t{target.prefetcher.streams} * shape.out_size : 0,
            .blocks_by_input = true,
            .prefetches_out = !fits(nest, target.caches.l3_bytes / 2),
            .aligns = true};
  return {.in_run = 2 * kCacheLine, .out_run = 2 * kCacheLine, .aligns = aligns};
}

bool input_crowds(const Nest& nest, const CopyShape& shape, const Target& target) {
  return lines_in_one_set(target.prefetcher.streams, byte_stride(nest, kA, shape.row), target) >= 2 * kCrowd;
}

// Lines of one square that share a set are streamed at a third of the rate. Plain stores are then faster, unless the
// input crowds too and the square is small.
bool streams_collide(const Nest& nest, const CopyShape& shape, const Target& target) {
  return offsets_in_way(byte_stride(nest, kOut, shape.column), target) < shape.group &&
         (shape.group > kCrowd || !input_crowds(nest, shape, target));
}

// Streamed lines may go anywhere, so the tiles follow the input, as many rows at a time as hardware prefetches. It
// needs help with more, and with rows that share a page.
CopyRecipe for_streamed_lines(const Nest& nest, const CopyShape& shape, const Target& target) {
  const int64_t piece = int64_t{target.prefetcher.streams} * shape.out_size;
  // Single lines a multiple of this apart reach only a part of the memory's channels and banks. So they go eight at a
  // time, or two if that many rows of the input would crowd L1.
  constexpr int64_t kChannelBytes = 256;
  if (byte_stride(nest, kOut, shape.column) % kChannelBytes == 0) {
    const bool crowds = input_crowds(nest, shape, target);
    return {.tile_column = crowds ? kCacheLine / 2 : kShuffleGroupBytes,
            .out_run = (crowds ? 2 : 8) * kCacheLine,
            .blocks_by_input = true,
            .prefetches_in = true,
            .aligns = true,
            .streams = true};
  }
  return {.out_run = piece,
          .blocks_by_input = true,
          .prefetches_in = piece < kCacheLine || byte_stride(nest, kA, shape.row) < kPageBytes,
          .aligns = true,
          .streams = true};
}

// The input may be far away, so it is read in order. Panels lie a power of 2 apart and share sets of L1,
// so each is written several rows at a time.
CopyRecipe for_packing(const Nest& nest, const CopyShape& shape, const Target& target) {
  CopyRecipe recipe = {.tile_row = target.features.vector_bytes, .blocks_by_input = true, .compact = true};
  if (shape.dense && !fits(nest, target.caches.l1_bytes))
    recipe.out_run = streams_per_input(target) * std::min(nest.extents[shape.row] * shape.out_size, 4 * kCacheLine);
  return recipe;
}

CopyRecipe choose_recipe(const Nest& nest, const CopyShape& shape, const Target& target, bool is_large) {
  if (transposes_triples(nest, shape)) return {.in_run = 4 * kCacheLine, .out_run = 4 * kCacheLine};
  if (!transposes(nest, shape)) return for_rows(nest, shape, target, is_large);
  // Where one side is narrow, the output's order reads and writes a few places in sequence.
  const int64_t row_bytes = nest.extents[shape.row] * shape.out_size;
  const int64_t columns = nest.extents[shape.column];
  if (shape.next == shape.column && row_bytes < kCacheLine) return {.streams = is_large && fills_lines(nest)};
  if (columns <= target.core.write_combining_lines && row_bytes >= kShortestStreamedPiece)
    return {.prefetches_in = is_large,
            .streams = is_large && lines_in_one_set(columns, byte_stride(nest, kOut, shape.column), target) < 2};
  if (!is_large && byte_stride(nest, kA, shape.row) <= kShuffleGroupBytes) return {};
  // A transposition's scattered lines miss L3 sooner than a plain copy's.
  constexpr double kScattering = 1.5;
  if (!is_large && !outgrows_caches(kScattering * written_bytes(nest), target))
    return for_cached_transpose(nest, shape, target);
  const CopyRecipe lines = for_streamed_lines(nest, shape, target);
  if (target.features.streaming_stores && !streams_collide(nest, shape, target) &&
      plan_copy(nest, shape, lines, target).aligned)
    return lines;
  CopyRecipe strips = in_strips(shape);
  strips.prefetches_in = true;
  return strips;
}

// For 4-bit codes, in the input's order.
CopySchedule for_halves(const Nest& nest, int threads) {
  CopySchedule schedule;
  for (int axis = 0; axis < nest.rank(); ++axis) schedule.loops.push_back({axis, 1});
  std::ranges::stable_sort(schedule.loops, {},
                           [&](const Loop& loop) { return -std::abs(nest[kA].strides[loop.axis]); });
  if (const int axis = axis_with_stride(nest, kA, 1); axis != kNone && nest[kOut].strides[axis] == 1) {
    const int64_t count = std::min<int64_t>(nest.most(axis), kShuffleGroupBytes);
    schedule.tile = {{axis, count}};
    schedule.vector_axis = axis;
    std::ranges::find(schedule.loops, axis, &Loop::axis)->step = count;
  }
  if (threads > 0) divide_into_tasks(nest, schedule, nest.rank(), written_bytes(nest), threads);
  return schedule;
}

CopySchedule plan(const Nest& nest, const CopyShape& shape, CopyRecipe recipe, const Target& target, int threads) {
  if (is_4_bit(nest[kA].type)) return for_halves(nest, threads);
  recipe.streams = recipe.streams && target.features.streaming_stores;
  CopySchedule schedule = plan_copy(nest, shape, recipe, target);
  if (threads > 0)
    divide_into_tasks(nest, schedule, static_cast<int>(schedule.loops.size()), copy_cycles(written_bytes(nest)),
                      threads);
  return schedule;
}

}  // namespace

bool outgrows_caches(double bytes, const Target& target) {
  // The largest L3 caches are shared by dozens of cores.
  constexpr int64_t kMostOwnCache = 64 << 20;
  return 2 * bytes >= static_cast<double>(std::min(target.caches.l3_bytes, kMostOwnCache));
}

CopySchedule choose_copy(const Nest& nest, const Target& target, CopyFreedom freedom) {
  const CopyShape shape = copy_shape(nest, target);
  return plan(nest, shape, choose_recipe(nest, shape, target, freedom.is_large), target, freedom.threads);
}

CopySchedule choose_copy(const Nest& nest, const Target& target, int threads) {
  return choose_copy(nest, target, CopyFreedom{outgrows_caches(written_bytes(nest), target), threads});
}

CopySchedule choose_packing_copy(const Nest& nest, const Target& target, int threads) {
  const CopyShape shape = copy_shape(nest, target);
  return plan(nest, shape, for_packing(nest, shape, target), target, threads);
}

std::vector<CopySchedule> copy_candidates(const Nest& nest, const Target& target, Breadth breadth) {
  std::vector<CopySchedule> candidates = {choose_copy(nest, target)};
  const auto add = [&](const CopySchedule& schedule) {
    if (std::ranges::count(candidates, schedule) == 0 && validation_error(nest, schedule, target).empty())
      candidates.push_back(schedule);
  };
  const CopyShape shape = copy_shape(nest, target);
  for (const bool is_large : {false, true}) add(choose_copy(nest, target, CopyFreedom{is_large, 1}));
  const CopyRecipe chosen = choose_recipe(nest, shape, target, outgrows_caches(written_bytes(nest), target));
  for (const int64_t run : {0, 256, 2048}) {
    for (const int64_t tile_row : {kCacheLine, kCacheLine / 2}) {
      for (int order = 0; order < 4; ++order) {
        CopyRecipe recipe = chosen;
        recipe.tile_row = tile_row;
        recipe.in_run = recipe.out_run = run;
        recipe.blocks_by_input = (order & 1) != 0;
        recipe.tiles_by_input = (order & 2) != 0;
        add(plan(nest, shape, recipe, target, 1));
      }
    }
  }
  if (breadth == Breadth::promising) return candidates;
  // Each way to store, with and without prefetches, under a few shapes of tile and block.
  for (const int64_t run : {0, 256, 1024}) {
    for (const int64_t tile_side : {kCacheLine, kCacheLine / 2}) {
      for (unsigned flags = 0; flags < 32; ++flags) {
        const auto has = [&](int bit) { return (flags >> bit & 1) != 0; };
        add(plan(nest, shape,
                 {.tile_row = has(0) ? kCacheLine : tile_side,
                  .tile_column = tile_side,
                  .in_run = run,
                  .out_run = run,
                  .blocks_by_input = has(1),
                  .tiles_by_input = has(1),
                  .prefetches_in = has(2),
                  .prefetches_out = has(3) && !has(4),
                  .aligns = has(0),
                  .streams = has(4)},
                 target, 1));
      }
    }
  }
  return candidates;
}

}  // namespace tilery::core
