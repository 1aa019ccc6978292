#include "decoder.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { kHeads = 2, kGroup = 4, kWidth = 64, kMostTokens = 512, kTokens = 300 };
static float query[kHeads][kGroup][kWidth], mixed[kHeads][kGroup][kWidth];
static float keys[kHeads][kMostTokens][kWidth], values[kHeads][kMostTokens][kWidth];
static float scores[kHeads * kGroup * kMostTokens]; /* dense: [kHeads][kGroup][n] */

static void fill(float* row) {
  static uint32_t state = 1;
  for (int i = 0; i < kWidth; ++i) row[i] = (float)((state = state * 1664525 + 1013904223) >> 8) / (1 << 23) - 1;
}

static void softmax(float* row, int64_t n) {
  float largest = row[0], sum = 0;
  for (int64_t i = 0; i < n; ++i) largest = fmaxf(largest, row[i]);
  for (int64_t i = 0; i < n; ++i) sum += row[i] = expf(row[i] - largest);
  for (int64_t i = 0; i < n; ++i) row[i] /= sum;
}

static double error_of(int head, int member, int64_t n) {
  float weights[kMostTokens] = {0};
  for (int64_t token = 0; token < n; ++token)
    for (int i = 0; i < kWidth; ++i) weights[token] += query[head][member][i] * keys[head][token][i] / 8;
  softmax(weights, n);
  double error = 0;
  for (int i = 0; i < kWidth; ++i) {
    double want = 0;
    for (int64_t token = 0; token < n; ++token) want += weights[token] * values[head][token][i];
    error += fabs(mixed[head][member][i] - want);
  }
  return error;
}

bool decode(run_product run) {
  bool right = true;
  for (int64_t n = 1; n <= kTokens; ++n) {
    for (int head = 0; head < kHeads; ++head) {
      fill(keys[head][n - 1]);
      fill(values[head][n - 1]);
      for (int member = 0; member < kGroup; ++member) fill(query[head][member]);
    }
    run(0, (void* const[]){query, keys, scores, &n});
    for (int row = 0; row < kHeads * kGroup; ++row) softmax(scores + row * n, n);
    run(1, (void* const[]){scores, values, mixed, &n});
    for (int row = 0; row < kHeads * kGroup; ++row) right = right && error_of(row / kGroup, row % kGroup, n) < 1e-4;
  }
  printf("%d tokens on two kernels: %s\n", kTokens, right ? "right" : "WRONG");
  return right;
}
