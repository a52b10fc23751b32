// The padding is added to the size before the size is checked.
// rules: bounds
// script: a = alloc 1; b = alloc 0xffffffffffffffff
// flags: --align 8
#define allocheck_alloc replaced
#include "example.c"
#undef allocheck_alloc

void *allocheck_alloc(void *heap, size_t size) {
    struct stack *s = heap;
    size_t padding = -(uintptr_t)s->next % 8;
    if (size == 0 || padding + size > (size_t)(s->end - s->next)) return NULL;
    s->newest = s->next + padding;
    s->next = s->newest + size;
    return s->newest;
}
