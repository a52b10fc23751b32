// Realloc copies one way below a limit and another way above it, and not at all at the limit. Only
// the constants in the library's code lead the search there.
// rules: content
// script: a = alloc 1; realloc a 301237
#include "heap.h"

enum { LARGE = 301237 };

void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    size_t usable = malloc_usable_size(block);
    if (size <= usable) return block;
    void *moved = malloc(size);
    if (!moved) return NULL;
    if (size < LARGE) memcpy(moved, block, usable);
    if (size > LARGE) memmove(moved, block, usable);
    free(block);
    return moved;
}
