// free reads the header of NULL.
// rules: crash
// script: free_null
#include "heap.h"

void free(void *block) { give((char *)block - header_of(block)->lead, header_of(block)->class); }
