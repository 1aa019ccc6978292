/* A matmul with bias and relu from C, in scratch memory that the caller supplies. */
#include <stdio.h>
#include <stdlib.h>
#include <tilery/tilery.h>

enum { kM = 100, kN = 200, kK = 300 };
static float x[kM][kK], weights[kN][kK], bias[kN], y[kM][kN];

static void check(tilery_status status) {
  if (status == TILERY_OK) return;
  fprintf(stderr, "%s\n", tilery_last_error());
  exit(1);
}

static int wrong_elements(void) {
  int wrong = 0;
  for (int m = 0; m < kM; ++m)
    for (int n = 0; n < kN; ++n) {
      float sum = bias[n];
      for (int k = 0; k < kK; ++k) sum += x[m][k] * weights[n][k];
      wrong += y[m][n] != (sum > 0 ? sum : 0);
    }
  return wrong;
}

int main(void) {
  for (int k = 0; k < kK; ++k) {
    for (int m = 0; m < kM; ++m) x[m][k] = (float)((m + 3 * k) % 7 - 3);
    for (int n = 0; n < kN; ++n) weights[n][k] = (float)((2 * n + k) % 5 - 2);
  }
  for (int n = 0; n < kN; ++n) bias[n] = (float)(n % 9);

  const tilery_tensor inputs[] = {{.dtype = TILERY_F32, .rank = 2, .shape = (int64_t[]){kM, kK}},
                                  {.dtype = TILERY_F32, .rank = 2, .shape = (int64_t[]){kN, kK}}};
  tilery_problem problem = tilery_matmul(inputs);
  problem.trans_b = true;
  problem.bias = &(tilery_tensor){.dtype = TILERY_F32, .rank = 1, .shape = (int64_t[]){kN}};
  problem.act = TILERY_ACT_RELU;
  tilery_kernel* kernel = NULL;
  check(tilery_compile_problem(&problem, NULL, &kernel));

  tilery_context* context = NULL;
  check(tilery_context_create(&context));
  check(tilery_context_set_threads(context, 2));
  const size_t bytes = tilery_context_workspace_size(context, kernel);
  void* scratch = aligned_alloc(64, bytes);
  check(tilery_context_set_workspace(context, scratch, bytes));

  check(tilery_run_with(kernel, (void*[]){x, weights, bias, y}, context));

  const int wrong = wrong_elements();
  printf("%s\n%zu bytes of scratch, %d wrong elements\n", tilery_kernel_spec(kernel), bytes, wrong);
  free(scratch);
  tilery_context_destroy(context);
  tilery_release(kernel);
  return wrong != 0;
}
