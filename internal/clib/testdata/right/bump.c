// Only malloc and free, over one megabyte that it never reuses.
#include <stdatomic.h>
#include <stddef.h>

#ifndef ALIGN
#define ALIGN 16
#endif
#ifndef GRANTS_EMPTY
#define GRANTS_EMPTY 0
#endif

static _Alignas(16) char memory[1 << 20];
static atomic_size_t used;

void *malloc(size_t size) {
    if ((size == 0 && !GRANTS_EMPTY) || size > sizeof memory) return NULL;
    size_t room = (size + ALIGN - 1) / ALIGN * ALIGN, start = used;
    do {
        if (room > sizeof memory - start) return NULL;
    } while (!atomic_compare_exchange_weak(&used, &start, start + room));
    return memory + start;
}

void free(void *block) { (void)block; }
