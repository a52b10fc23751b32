// Any block is taken back, and not only the newest.
// rules: overlap
// script: a = alloc 1; b = alloc 1; free a; c = alloc 9
#define allocheck_free replaced
#include "example.c"
#undef allocheck_free

void allocheck_free(void *heap, void *block) { ((struct stack *)heap)->next = block; }
