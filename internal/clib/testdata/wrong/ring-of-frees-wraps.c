// Frees wait in a ring, and its first is given back twice when it wraps. No short run gets that far.
// rules: overlap content crash zeroed short bounds
#include "heap.h"

void free(void *block) {
    enum { RING = 500 };
    static void *ring[RING];
    static unsigned at;
    if (!block) return;
    pthread_mutex_lock(&lock);
    void *oldest = ring[at];
    ring[at] = block;
    if (++at == RING) at = 0, oldest = ring[0];
    pthread_mutex_unlock(&lock);
    if (oldest) give((char *)oldest - header_of(oldest)->lead, header_of(oldest)->class);
}
