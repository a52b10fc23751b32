// posix_memalign does not look at what it got.
// rules: return-code
// script: a = posix_memalign 0x1000000000000 8
#include "heap.h"

int posix_memalign(void **out, size_t align, size_t size) {
    if (align < sizeof(void *) || align & (align - 1)) return EINVAL;
    *out = allocate(size, align);
    return 0;
}
