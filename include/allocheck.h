/*
 * The functions through which allocheck checks an allocator that works inside a region.
 *
 * Define allocheck_open, allocheck_alloc and whichever of the others apply, then:
 *
 *     cc -shared -fPIC -g -o libmine.so adapter.c mine.c
 *     allocheck run --lib ./libmine.so --align 8
 *
 * One instance is open at a time, and one thread calls it unless --concurrent is given. NULL is a
 * refusal: any request may be refused, and a refusal must change nothing. Sizes reach SIZE_MAX.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef ALLOCHECK_H
#define ALLOCHECK_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Makes a fresh allocator in memory, which is page-aligned, holds junk and may have any size. The
 * result is passed to the other functions as heap. NULL says that the region is too small. */
void *allocheck_open(void *memory, size_t size);

/* Returns a block inside the region. size may be 0, unless --no-zero-size is given. */
void *allocheck_alloc(void *heap, size_t size);

/* The rest are optional. */

/* block is never NULL. */
void allocheck_free(void *heap, void *block);

/* Keeps the block's bytes, up to the smaller size. block is never NULL, and size is never 0. */
void *allocheck_realloc(void *heap, void *block, size_t size);

/* align is a power of two. */
void *allocheck_aligned(void *heap, size_t size, size_t align);

/* Frees every block. */
void allocheck_reset(void *heap);

/* The allocator's own consistency check: 0 says that all is well. */
int allocheck_validate(void *heap);

/* Releases whatever the allocator holds outside the region. */
void allocheck_close(void *heap);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
