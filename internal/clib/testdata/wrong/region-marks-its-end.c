// The end of the region is marked one byte too late.
// rules: bounds
// script: close
#define allocheck_open replaced
#include "example.c"
#undef allocheck_open

void *allocheck_open(void *memory, size_t size) {
    stack = (struct stack){memory, (char *)memory + size, NULL};
    *stack.end = 0;
    return &stack;
}
