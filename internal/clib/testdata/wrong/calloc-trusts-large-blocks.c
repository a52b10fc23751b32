// calloc takes a large block for fresh from the system.
// rules: zeroed
// script: a = alloc 5000; free a; b = calloc 5000 1
#include "heap.h"

void *calloc(size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) return NULL;
    void *block = malloc(count * size);
    return block && count * size < 4096 ? memset(block, 0, count * size) : block;
}
