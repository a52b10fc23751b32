// Every function of C that valgrind replaces, and calls that it refuses or reports. It leaves out
// valloc, whose size newer versions do not log.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef C23
// A library of the program's own stands in for a libc of C23. Valgrind replaces these there too.
void free_sized(void *p, size_t size) { free(p); }
void free_aligned_sized(void *p, size_t align, size_t size) { free(p); }
#else
void free_sized(void *p, size_t size);
void free_aligned_sized(void *p, size_t align, size_t size);

int main(void) {
	void *p = realloc(calloc(3, 7), 100), *q;
	p = reallocarray(p, 30, 5);
	malloc_usable_size(p);
	malloc_usable_size(NULL);
	mallinfo();
	mallinfo2();
	free(realloc(NULL, 5));
	free(reallocarray(NULL, 2, 3));
	free(NULL);
	free_sized(malloc(9), 9);
	free_aligned_sized(aligned_alloc(128, 256), 128, 256);
	if (posix_memalign(&q, 256, 13)) return 1;
	free(q);

	// These are refused.
	if (malloc(1ul << 60) || malloc(-1) || calloc(1ul << 40, 1ul << 40) || memalign(64, 1ul << 60)) return 1;
	if (posix_memalign(&q, 64, 1ul << 60) != ENOMEM) return 1;

	// These work, and a newer valgrind reports them.
	free(realloc(p, 0));
	free(memalign(24, 17));
	free(memalign(32, 0));

	// This is in use at exit.
	return !memalign(512, 1000);
}
#endif
