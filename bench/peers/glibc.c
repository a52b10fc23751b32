// The C library's malloc, with its default settings.

#include <stdint.h>
#include <stdlib.h>

typedef char *block;

static void peer_open(uint64_t granule, uint64_t capacity) { (void)granule, (void)capacity; }

static block peer_alloc(uint64_t size) {
  block b = malloc(size);
  if (!b) abort();
  b[0] = 1;
  return b;
}

static block peer_realloc(block b, uint64_t size) {
  if (!(b = realloc(b, size))) abort();
  return b;
}

static void peer_free(block b) { free(b); }

#include "replay.h"
