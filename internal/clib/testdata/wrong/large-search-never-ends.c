// The search for a class stays at the last one, for any size that an address space could hold.
// rules: hang
// script: a = alloc 0x10000000
// flags: --step-timeout 1s
#include "heap.h"

int class_for(size_t size, size_t align) {
    if (size >> 47) return -1;
    volatile int class = LEAST;
    while (size + align > (size_t)1 << class) class += class < CLASSES - 1;
    return class;
}
