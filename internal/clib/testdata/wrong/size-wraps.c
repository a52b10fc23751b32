// The header is added to the size before the size is checked.
// rules: bounds short
// script: a = alloc 0xffffffffffffffff
#include "heap.h"

int class_for(size_t size, size_t align) {
    for (int class = LEAST; class < CLASSES; class++)
        if (size + align <= (size_t)1 << class) return class;
    return -1;
}
