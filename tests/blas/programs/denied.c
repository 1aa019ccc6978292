/* Multiplies in a process that may not make memory executable, and prints the result. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void cblas_dgemm(int layout, int op_a, int op_b, int m, int n, int k, double alpha, const double* a, int lda,
                 const double* b, int ldb, double beta, double* c, int ldc);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int mprotect(void* address, size_t bytes, int protection) {
  if ((protection & PROT_EXEC) == 0) return (int)syscall(SYS_mprotect, address, bytes, protection);
  errno = EACCES;
  return -1;
}

int main(void) {
  enum { kRowMajor = 101, kAsItIs = 111, kTransposed = 112 };
  const double a[] = {1, 2, 3};
  const double b[] = {1, 0, 1, 2, 2, 2};
  double c[] = {10, 20};
  cblas_dgemm(kRowMajor, kAsItIs, kTransposed, 1, 2, 3, 2, a, 3, b, 3, -1, c, 2);
  printf("%g %g\n", c[0], c[1]);
  return 0;
}
