// What is odd but legal: no pointer to memory for an empty block, tiny blocks aligned only to their
// size, a realloc to 0 that frees, any size granted, and no thought for an alignment of 3.
// flags: --prefix odd_
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EMPTY ((void *)1)

/* The 16 bytes before a block hold its size, and how far the block is into what malloc gave. */
static void *place(char *base, size_t size, size_t lead) {
    if (!base) return NULL;
    memcpy(base + lead - 16, (size_t[]){size, lead}, 16);
    return base + lead;
}

static size_t field(char *block, int i) {
    size_t value;
    memcpy(&value, block - 16 + 8 * i, 8);
    return value;
}

void *odd_malloc(size_t size) {
    if (size == 0) return EMPTY;
    size_t lead = size == 1 ? 17 : size <= 8 ? 24 : 16;
    return size > SIZE_MAX - lead ? NULL : place(malloc(size + lead), size, lead);
}

void *odd_aligned_alloc(size_t align, size_t size) {
    if (size % align || size > SIZE_MAX - 16 - align) return NULL;
    char *base = malloc(size + 16 + align);
    return place(base, size, 16 + -((uintptr_t)base + 16) % align);
}

void odd_free(void *block) {
    if (block && block != EMPTY) free((char *)block - field(block, 1));
}

void *odd_realloc(void *block, size_t size) {
    void *moved = size ? odd_malloc(size) : NULL;
    if (size && !moved) return NULL;
    if (moved && block && block != EMPTY) memcpy(moved, block, size < field(block, 0) ? size : field(block, 0));
    odd_free(block);
    return moved;
}
