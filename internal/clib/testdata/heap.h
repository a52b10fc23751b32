/* A small, complete malloc family with power-of-two size classes. Every function in heap.c is weak,
 * so that a file in right/ or wrong/ that is linked with it replaces one. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST = 5, CLASSES = 28 };

/* It stands before each block. lead is the distance from the start of the chunk to the block. */
struct header { size_t class, lead; };

extern pthread_mutex_t lock;
extern void *chunks[CLASSES]; /* the free ones of each class, linked through their first word */

static inline struct header *header_of(void *block) { return (struct header *)block - 1; }

int class_for(size_t size, size_t align); /* -1 if there is none */
char *take(int class);
void give(char *chunk, size_t class);
void *allocate(size_t size, size_t align);
size_t malloc_usable_size(void *block);
