// The search for a class doubles until it overflows to 0.
// rules: hang
// script: a = alloc 0xffffffffffffffff
// flags: --step-timeout 1s
#include "heap.h"

int class_for(size_t size, size_t align) {
    int class = LEAST;
    for (volatile size_t room = 1 << LEAST; align >= room || size > room - align; room *= 2) class = (class + 1) & 0xff;
    return class < CLASSES ? class : -1;
}
