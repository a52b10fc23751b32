// malloc_usable_size counts the header.
// rules: overlap content crash bounds short
// script: a = alloc 1; b = alloc 1
#include "heap.h"

size_t malloc_usable_size(void *block) { return (size_t)1 << header_of(block)->class; }
