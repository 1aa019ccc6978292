/* A plain C program that checks the kernels that emit_test.cpp writes. With BARE it needs no system either. */
#include "many.h"
#include "single.h"

struct memory {
  _Alignas(64) char workspace[SINGLE_WORKSPACE_SIZE + MANY_0_WORKSPACE_SIZE + MANY_1_WORKSPACE_SIZE + 64];
  float a[5][19], b[19][37], bias[37], product[5][37];
  double x[6][7], y[7][8], z[8][9], chain[6][9];
  unsigned char image[11][13][3];
  float planes[3][11][13];
};

static int check_product(struct memory* m) {
  int wrong = 0;
  for (int k = 0; k < 19; ++k) {
    for (int i = 0; i < 5; ++i) m->a[i][k] = (float)((i * 3 + k) % 7 - 3);
    for (int j = 0; j < 37; ++j) m->b[k][j] = m->bias[j] = (float)((j + 2 * k) % 5 - 2);
  }
  void* args[] = {m->a, m->b, m->bias, m->product};
  single(args, m->workspace);
  for (int i = 0; i < 5 * 37; ++i) {
    float sum = m->bias[i % 37];
    for (int k = 0; k < 19; ++k) sum += m->a[i / 37][k] * m->b[k][i % 37];
    wrong += m->product[i / 37][i % 37] != (sum < 0 ? 0 : sum > 6 ? 6 : sum);
  }
  return wrong;
}

static int check_chain(struct memory* m) {
  int wrong = 0;
  for (int i = 0; i < 6 * 7; ++i) m->x[i / 7][i % 7] = i % 5 - 2;
  for (int i = 0; i < 7 * 8; ++i) m->y[i / 8][i % 8] = i % 3 - 1;
  for (int i = 0; i < 8 * 9; ++i) m->z[i / 9][i % 9] = i % 7 - 3;
  void* args[] = {m->x, m->y, m->z, m->chain};
  many_0(args, m->workspace);
  for (int i = 0; i < 6 * 9; ++i) {
    double sum = 0;
    for (int k = 0; k < 7 * 8; ++k) sum += m->x[i / 9][k / 8] * m->y[k / 8][k % 8] * m->z[k % 8][i % 9];
    wrong += m->chain[i / 9][i % 9] != sum;
  }
  return wrong;
}

static int check_planes(struct memory* m) {
  int wrong = 0;
  for (int i = 0; i < 11 * 13 * 3; ++i) m->image[i / 39][i / 3 % 13][i % 3] = (unsigned char)(i * 7);
  void* args[] = {m->image, m->planes};
  many_1(args, m->workspace);
  for (int i = 0; i < 11 * 13 * 3; ++i) wrong += m->planes[i % 3][i / 39][i / 3 % 13] != (unsigned char)(i * 7);
  return wrong;
}

/* Stores the number of wrong elements. */
__attribute__((section(".text.startup"))) void check(struct memory* m, int* wrong) {
  *wrong = check_product(m) + check_chain(m) + check_planes(m);
}

#ifndef BARE
#include <stdio.h>

int main(void) {
  static struct memory memory;
  int wrong = -1;
  check(&memory, &wrong);
  const int listed = MANY_COUNT == 2 && many_kernels[1].function == many_1 && many_kernels[0].workspace_size > 0;
  printf("%d wrong, %s\n", wrong, listed ? "listed" : "not listed");
  return 0;
}
#endif
