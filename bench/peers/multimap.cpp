// Best fit as it is usually written in C++: a list of the stretches in order, and the holes by size.

#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <list>
#include <map>

struct Stretch;
using block = std::list<Stretch>::iterator;
using Holes = std::multimap<uint64_t, block>;

struct Stretch {
  uint64_t offset, size;
  bool free;
  Holes::iterator entry; // while it is free
};

static std::list<Stretch> stretches;
static Holes holes;
static uint64_t granule;

static void add_hole(block b) {
  b->free = true;
  b->entry = holes.emplace(b->size, b);
}

static void peer_open(uint64_t granule_size, uint64_t capacity) {
  granule = granule_size;
  add_hole(stretches.insert(stretches.end(), {0, capacity, true, {}}));
}

static block peer_alloc(uint64_t size) {
  size = (size + granule - 1) & -granule;
  auto best = holes.lower_bound(size);
  if (best == holes.end()) abort();
  block b = best->second;
  holes.erase(best);
  if (b->size > size) add_hole(stretches.insert(std::next(b), {b->offset + size, b->size - size, true, {}}));
  b->size = size;
  b->free = false;
  return b;
}

static void absorb(block b, block hole) {
  b->size += hole->size;
  holes.erase(hole->entry);
  stretches.erase(hole);
}

static void peer_free(block b) {
  if (b != stretches.begin() && std::prev(b)->free) {
    b->offset = std::prev(b)->offset;
    absorb(b, std::prev(b));
  }
  if (std::next(b) != stretches.end() && std::next(b)->free) absorb(b, std::next(b));
  add_hole(b);
}

static block peer_realloc(block b, uint64_t size) {
  peer_free(b);
  return peer_alloc(size);
}

#include "replay.h"
