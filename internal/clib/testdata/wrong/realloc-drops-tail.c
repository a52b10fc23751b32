// A moving realloc takes the header off the size a second time.
// rules: content
// script: a = alloc 1; realloc a 17
#include "heap.h"

void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    size_t usable = malloc_usable_size(block);
    if (size <= usable) return block;
    void *moved = malloc(size);
    if (!moved) return NULL;
    if (usable > sizeof(struct header)) memcpy(moved, block, usable - sizeof(struct header));
    free(block);
    return moved;
}
