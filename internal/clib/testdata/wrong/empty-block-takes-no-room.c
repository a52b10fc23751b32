// A request for 0 bytes gets the address that the next block will have.
// rules: overlap
// script: a = alloc 0; b = alloc 1
#define GRANTS_EMPTY 1
#include "../right/bump.c"
