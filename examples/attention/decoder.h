/* One step of decoding: a token's query attends to all keys so far. Each head's cache has room for kMostTokens, so the
 * two products differ from step to step only in n, the number of tokens. kernels.txt has their specs. */
#ifndef TILERY_EXAMPLE_DECODER_H
#define TILERY_EXAMPLE_DECODER_H

#include <stdbool.h>

/* Runs product 0 (scores) or 1 (values) on `args`. */
typedef void (*run_product)(int product, void* const* args);

/* Decodes some hundred tokens, and says whether each step agrees with plain loops. */
bool decode(run_product run);

#endif
