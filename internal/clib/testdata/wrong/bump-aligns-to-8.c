// Blocks are aligned for a pointer, and not for a long double.
// rules: alignment
// script: a = alloc 1; b = alloc 16
#define ALIGN 8
#include "../right/bump.c"
