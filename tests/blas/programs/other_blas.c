/* A BLAS whose dgemm only says that it was called. */
#include <stdio.h>

/* NOLINTNEXTLINE(readability-identifier-naming) */
void dgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k) {
  printf("other: %c %c %d %d %d\n", *op_a, *op_b, *m, *n, *k);
}
