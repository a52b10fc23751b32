#include <sys/mman.h>
#include "heap.h"

#define WEAK __attribute__((weak))

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
void *chunks[CLASSES];

WEAK int class_for(size_t size, size_t align) {
    for (int class = LEAST; class < CLASSES; class++) {
        size_t room = (size_t)1 << class;
        if (align < room && size <= room - align) return class;
    }
    return -1;
}

WEAK char *take(int class) {
    static char *next, *end;
    size_t room = (size_t)1 << class;
    pthread_mutex_lock(&lock);
    if (!next) {
        size_t size = (size_t)1 << 30;
        char *arena = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
        if (arena != MAP_FAILED) next = arena, end = arena + size;
    }
    char *chunk = chunks[class];
    if (chunk) {
        chunks[class] = *(void **)chunk;
    } else if (room <= (size_t)(end - next)) {
        chunk = next;
        next += room;
    }
    pthread_mutex_unlock(&lock);
    return chunk;
}

WEAK void give(char *chunk, size_t class) {
    pthread_mutex_lock(&lock);
    *(void **)chunk = chunks[class];
    chunks[class] = chunk;
    pthread_mutex_unlock(&lock);
}

WEAK void *allocate(size_t size, size_t align) {
    if (align < sizeof(struct header)) align = sizeof(struct header);
    int class = class_for(size, align);
    char *chunk = class < 0 ? NULL : take(class);
    if (!chunk) return NULL;
    size_t lead = align - (uintptr_t)chunk % align;
    *header_of(chunk + lead) = (struct header){class, lead};
    return chunk + lead;
}

WEAK void *malloc(size_t size) { return allocate(size, 1); }

WEAK void free(void *block) {
    if (block) give((char *)block - header_of(block)->lead, header_of(block)->class);
}

WEAK size_t malloc_usable_size(void *block) {
    return ((size_t)1 << header_of(block)->class) - header_of(block)->lead;
}

WEAK void *calloc(size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) return NULL;
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

WEAK void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    if (size <= malloc_usable_size(block)) return block;
    void *moved = malloc(size);
    if (!moved) return NULL;
    memcpy(moved, block, malloc_usable_size(block));
    free(block);
    return moved;
}

WEAK void *aligned_alloc(size_t align, size_t size) { return allocate(size, align); }

WEAK int posix_memalign(void **out, size_t align, size_t size) {
    if (align < sizeof(void *) || align & (align - 1)) return EINVAL;
    void *block = allocate(size, align);
    if (!block) return ENOMEM;
    *out = block;
    return 0;
}
