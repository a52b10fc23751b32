// calloc multiplies without a check.
// rules: bounds
// script: a = calloc 2 0x8000000000000000
#include "heap.h"

void *calloc(size_t count, size_t size) {
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}
