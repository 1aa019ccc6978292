/* Attention over a growing cache, with two kernels that are compiled once. */
#include <stdio.h>
#include <stdlib.h>
#include <tilery/tilery.h>

#include "decoder.h"

static tilery_kernel* kernels[2];

static void check(tilery_status status) {
  if (status == TILERY_OK) return;
  fprintf(stderr, "%s\n", tilery_last_error());
  exit(1);
}

static void run(int product, void* const* args) { check(tilery_run(kernels[product], args)); }

int main(void) {
  check(tilery_compile("matmul f32[2,4,64] f32[2,n,64]:[32768,64,1] trans_b alpha=0.125 n<=512", NULL, &kernels[0]));
  check(tilery_compile("matmul f32[2,4,n] f32[2,n,64]:[32768,64,1] n<=512", NULL, &kernels[1]));
  const bool right = decode(run);
  tilery_release(kernels[0]);
  tilery_release(kernels[1]);
  return right ? 0 : 1;
}
