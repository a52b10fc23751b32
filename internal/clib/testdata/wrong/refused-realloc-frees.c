// realloc frees the old block even when it has no new one.
// rules: overlap content crash short bounds
// script: a = alloc 1; realloc a 0x1000000000000; b = alloc 1
#include "heap.h"

void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    if (size <= malloc_usable_size(block)) return block;
    void *moved = malloc(size);
    if (moved) memcpy(moved, block, malloc_usable_size(block));
    free(block);
    return moved;
}
