// The example of allocheck.h.
// flags: --align 8
#include "example.c"
