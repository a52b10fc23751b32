/* A stack allocator, as allocheck.h sees it. Only the newest block's memory comes back. */
#include <stdint.h>
#include "allocheck.h"

static struct stack { char *next, *end, *newest; } stack;

void *allocheck_open(void *memory, size_t size) {
    stack = (struct stack){memory, (char *)memory + size, NULL};
    return &stack;
}

void *allocheck_alloc(void *heap, size_t size) {
    struct stack *s = heap;
    size_t padding = -(uintptr_t)s->next % 8, room = (size_t)(s->end - s->next);
    if (size == 0 || padding > room || size > room - padding) return NULL;
    s->newest = s->next + padding;
    s->next = s->newest + size;
    return s->newest;
}

void allocheck_free(void *heap, void *block) {
    struct stack *s = heap;
    if (block == s->newest) s->next = block;
}
