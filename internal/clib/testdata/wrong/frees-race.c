// free pushes a chunk without the lock.
// rules: overlap content crash zeroed short bounds alignment
#include "heap.h"

void give(char *chunk, size_t class) {
    *(void **)chunk = chunks[class];
    chunks[class] = chunk;
}
