// The main function of a peer, in C or C++: "PEER NANOSECONDS FILE" plays a saved workload once to
// warm up, then until the CPU time is over, and prints the nanoseconds for one step.
//
// A peer defines these before it includes this file. Each stops the program if it fails.
//
//   block                                 what it needs to free a block
//   void peer_open(uint64_t granule, uint64_t capacity)
//   block peer_alloc(uint64_t size)
//   block peer_realloc(block b, uint64_t size)
//   void peer_free(block b)

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ALLOC, REALLOC, FREE };
enum { KIND_BITS = 2, BLOCK_BITS = 22, HEADER_WORDS = 3 };

static double cpu_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static uint64_t *load(const char *path, size_t *count) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0) {
    perror(path);
    exit(1);
  }
  *count = ftell(file) / sizeof(uint64_t);
  rewind(file);
  uint64_t *words = (uint64_t *)calloc(*count, sizeof *words);
  if (*count <= HEADER_WORDS || !words || fread(words, sizeof *words, *count, file) != *count) {
    fprintf(stderr, "%s: cannot read its steps\n", path);
    exit(1);
  }
  fclose(file);
  return words;
}

static void play(const uint64_t *steps, size_t count, block *blocks) {
  for (size_t i = 0; i < count; i++) {
    block *b = &blocks[(steps[i] >> KIND_BITS) % (1 << BLOCK_BITS)];
    uint64_t size = steps[i] >> (KIND_BITS + BLOCK_BITS);
    switch (steps[i] % (1 << KIND_BITS)) {
    case ALLOC:
      *b = peer_alloc(size);
      break;
    case REALLOC:
      *b = peer_realloc(*b, size);
      break;
    default:
      peer_free(*b);
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s NANOSECONDS FILE\n", argv[0]);
    return 2;
  }
  size_t count;
  const uint64_t *words = load(argv[2], &count), *steps = words + HEADER_WORDS;
  count -= HEADER_WORDS;
  block *blocks = (block *)calloc(words[2], sizeof *blocks);
  if (!blocks) abort();
  peer_open(words[0], words[1]);
  play(steps, count, blocks);

  double least = atof(argv[1]), start = cpu_nanoseconds(), played = 0;
  for (int passes = 1;; passes += 1 + passes / 4) {
    for (int i = 0; i < passes; i++) play(steps, count, blocks);
    played += (double)passes * count;
    double took = cpu_nanoseconds() - start;
    if (took > least) {
      printf("%g\n", took / played);
      return 0;
    }
  }
}
