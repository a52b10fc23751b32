// posix_memalign asks for a multiple of a pointer, and not for a power of two.
// rules: return-code
// script: a = posix_memalign 1 24
#include "heap.h"

int posix_memalign(void **out, size_t align, size_t size) {
    if (align == 0 || align % sizeof(void *)) return EINVAL;
    /* allocate needs a power of two: with any other, its header may land before the chunk. */
    return (*out = allocate(size, align & -align)) ? 0 : ENOMEM;
}
