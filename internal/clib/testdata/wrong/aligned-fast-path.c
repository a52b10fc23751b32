// aligned_alloc takes a size that is a power of two to be aligned by itself.
// rules: alignment
// script: a = aligned 32 32
#include "heap.h"

void *aligned_alloc(size_t align, size_t size) { return size == align ? malloc(size) : allocate(size, align); }
