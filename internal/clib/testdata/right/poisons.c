// A debugging wrapper that finds the system's malloc behind itself, and fills all that it grants.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

static void *(*next_malloc)(size_t);
static void (*next_free)(void *);

__attribute__((constructor)) static void find(void) {
    next_malloc = dlsym(RTLD_NEXT, "malloc");
    next_free = dlsym(RTLD_NEXT, "free");
}

void *malloc(size_t size) {
    void *block = next_malloc(size);
    return block ? memset(block, 0xcd, size) : NULL;
}

void free(void *block) { next_free(block); }
