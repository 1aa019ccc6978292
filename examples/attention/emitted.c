/* The same with no library: `tilery emit kernels.txt --name attention` wrote the two kernels. */
#include "attention.h"
#include "decoder.h"

static _Alignas(64) char workspace[ATTENTION_0_WORKSPACE_SIZE + ATTENTION_1_WORKSPACE_SIZE + 1];

static void run(int product, void* const* args) { attention_kernels[product].function(args, workspace); }

int main(void) { return decode(run) ? 0 : 1; }
