// posix_memalign fails as a system call does.
// rules: return-code
// script: a = posix_memalign 0x1000000000000 8
#include "heap.h"

int posix_memalign(void **out, size_t align, size_t size) {
    if (align < sizeof(void *) || align & (align - 1)) return EINVAL;
    if ((*out = allocate(size, align))) return 0;
    errno = ENOMEM;
    return -1;
}
