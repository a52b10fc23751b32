// aligned_alloc keeps its size in 32 bits.
// rules: bounds short
// script: a = aligned 0x1000000000000 1
#include "heap.h"

void *aligned_alloc(size_t align, size_t size) {
    uint32_t wanted = size;
    return allocate(wanted, align);
}
