/* provides: malloc calloc realloc free aligned_alloc posix_memalign */
/* A heap of chunks that merge with their free neighbours.
 *
 * A chunk starts with a word of size and flags, and its payload follows. A free chunk is linked in
 * the bin for its size and repeats the size in its last word. An empty chunk in use ends the heap.
 *
 * Small chunks take a shorter way. A freed one is cached as it is, unmerged, until the heap would
 * otherwise grow, and a new one is cut from the front of a spare chunk. */
#include <bits/system.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct chunk {
    size_t head;
    struct chunk *next, **link;
} chunk;

enum { IN_USE = 1, AFTER_FREE = 2, CACHED = 4, HEAD = sizeof(size_t), ALIGNMENT = 8, SMALLEST = 16 };
/* Small chunks have a bin for each size, and larger ones a bin for each power of two. */
enum { BINS = 32, SMALL_BINS = 14, LARGE = SMALLEST + SMALL_BINS * ALIGNMENT, MOST_CACHED = 256 };
enum { GROWTH = 1 << 16, MOST_BYTES = 0x7ff00000, PATIENCE = 16 };

static chunk *bins[BINS], *cache[MOST_CACHED / ALIGNMENT + 1], *spare, *last;
/* A bit for each bin that may hold something. */
static unsigned stocked;
static volatile unsigned lock;

static size_t size_of(const chunk *c) { return c->head & -ALIGNMENT; }
static chunk *at(void *base, int offset) { return (chunk *)((char *)base + offset); }
static size_t chunk_size(size_t payload) { return payload < SMALLEST - HEAD ? SMALLEST : (payload + HEAD + ALIGNMENT - 1) & -ALIGNMENT; }

static int bin_of(size_t size) {
    if (size < LARGE) return (size - SMALLEST) / ALIGNMENT;
    int bin = SMALL_BINS + __builtin_clz(LARGE) - __builtin_clz(size);
    return bin < BINS ? bin : BINS - 1;
}

static void unlist(chunk *c) {
    if ((*c->link = c->next)) c->next->link = c->link;
}

static void release(chunk *c) {
    size_t size = size_of(c);
    chunk *after = at(c, size);
    if (!(after->head & IN_USE)) unlist(after), size += size_of(after);
    c->head &= ~IN_USE;
    if (c->head & AFTER_FREE) c = at(c, -at(c, -HEAD)->head), unlist(c), size += size_of(c);
    c->head = at(c, size - HEAD)->head = size;
    at(c, size)->head |= AFTER_FREE;
    int bin = bin_of(size);
    stocked |= 1u << bin;
    if ((c->next = bins[bin])) c->next->link = &c->next;
    c->link = &bins[bin], bins[bin] = c;
}

/* Cuts a chunk in use into two, and returns the second. */
static inline chunk *split(chunk *c, size_t size) {
    chunk *rest = at(c, size);
    rest->head = (size_of(c) - size) | IN_USE;
    c->head = size | (c->head & (IN_USE | AFTER_FREE));
    return rest;
}

static void *trim(chunk *c, size_t size) {
    if (size_of(c) - size >= SMALLEST) release(split(c, size));
    return at(c, HEAD);
}

static chunk *take(chunk *c) {
    unlist(c);
    c->head |= IN_USE;
    at(c, size_of(c))->head &= ~AFTER_FREE;
    return c;
}

/* Looks at no more than `patience` chunks that are too small. */
static chunk *find(size_t size, unsigned patience) {
    int bin = bin_of(size);
    for (chunk *c = bins[bin]; c && patience--; c = c->next)
        if (size_of(c) >= size) return c;
    for (unsigned larger; (larger = stocked & -2u << bin); stocked &= ~(1u << bin)) {
        bin = 31 - __builtin_clz(larger & -larger);
        if (bins[bin]) return bins[bin];
    }
    return NULL;
}

static int extend(size_t size) {
    if (!last) {
        char *start = __grow_heap(0);
        size_t padding = (HEAD - (size_t)start) % ALIGNMENT;
        if (!__grow_heap(padding + HEAD)) return 0;
        last = at(start, padding), last->head = IN_USE;
    }
    if (!__grow_heap(size)) return 0;
    chunk *added = last;
    added->head |= size;
    last = at(added, size), last->head = IN_USE;
    release(added);
    return 1;
}

/* Makes a free chunk of at least this size at the end of the heap, where there may be a smaller one. */
static void grow(size_t size) {
    size_t there = last && last->head & AFTER_FREE ? at(last, -HEAD)->head : 0;
    if (there < size && !extend(size - there + GROWTH)) extend(size - there + SMALLEST);
}

static void empty_cache(void) {
    for (chunk **list = cache; list != cache + sizeof cache / sizeof *cache; list++)
        for (chunk *c; (c = *list); release(c)) *list = c->next;
    if (spare) release(spare), spare = NULL;
}

__attribute__((noinline)) static void *allocate(size_t size) {
    chunk *found = find(size, PATIENCE);
    if (!found) empty_cache(), found = find(size, PATIENCE);
    if (!found) {
        grow(size);
        if (!(found = find(size, -1))) return errno = ENOMEM, NULL;
    }
    take(found);
    if (size > MOST_CACHED || size_of(found) - size < SMALLEST) return trim(found, size);
    if (spare) release(spare);
    spare = split(found, size);
    return at(found, HEAD);
}

void *malloc(size_t payload) {
    if (payload > MOST_BYTES) return errno = ENOMEM, NULL;
    size_t size = chunk_size(payload);
    unsigned held = __lock(&lock);
    chunk *c = NULL;
    if (size <= MOST_CACHED) {
        if ((c = cache[size / ALIGNMENT])) cache[size / ALIGNMENT] = c->next, c->head &= ~CACHED;
        else if (spare && size_of(spare) >= size + SMALLEST) c = spare, spare = split(c, size);
    }
    void *result = c ? at(c, HEAD) : allocate(size);
    __unlock(&lock, held);
    return result;
}

static inline chunk *chunk_of(void *payload) {
    chunk *c = at(payload, -HEAD);
    if ((size_t)payload % ALIGNMENT || c >= last || (c->head & (IN_USE | CACHED)) != IN_USE)
        __fatal("free or realloc was given memory that is already free, or not from malloc\n");
    return c;
}

void free(void *payload) {
    if (!payload) return;
    unsigned held = __lock(&lock);
    chunk *c = chunk_of(payload);
    size_t size = size_of(c);
    if (size > MOST_CACHED) release(c);
    else c->head |= CACHED, c->next = cache[size / ALIGNMENT], cache[size / ALIGNMENT] = c;
    __unlock(&lock, held);
}

void *calloc(size_t count, size_t size) {
    size_t total;
    void *result = malloc(__builtin_mul_overflow(count, size, &total) ? -1u : total);
    return result ? memset(result, 0, total) : NULL;
}

void *realloc(void *payload, size_t wanted) {
    if (!payload || wanted > MOST_BYTES) return malloc(wanted);
    unsigned held = __lock(&lock);
    chunk *c = chunk_of(payload), *after = at(c, size_of(c));
    size_t size = chunk_size(wanted), had = size_of(c);
    int is_last = (after->head & IN_USE ? after : at(after, size_of(after))) == last;
    if (size > had && size > GROWTH && is_last) grow(size - had);
    if (size > had && !(after->head & IN_USE) && had + size_of(after) >= size) c->head += size_of(take(after));
    void *result = size_of(c) >= size ? trim(c, size) : NULL;
    __unlock(&lock, held);
    if (!result && (result = malloc(wanted))) memcpy(result, payload, had - HEAD), free(payload);
    return result;
}

void *aligned_alloc(size_t alignment, size_t payload) {
    if (!alignment || alignment & (alignment - 1)) return errno = EINVAL, NULL;
    if (alignment <= ALIGNMENT || payload > MOST_BYTES) return malloc(payload);
    char *start = malloc(payload + alignment + 2 * SMALLEST);
    if (!start) return NULL;
    unsigned held = __lock(&lock);
    chunk *padding = at(start, -HEAD), *c = split(padding, SMALLEST + (-(size_t)(start + SMALLEST) & (alignment - 1)));
    release(padding);
    void *result = trim(c, chunk_size(payload));
    __unlock(&lock, held);
    return result;
}

int posix_memalign(void **result, size_t alignment, size_t payload) {
    if (alignment < sizeof(void *)) return EINVAL;
    void *memory = aligned_alloc(alignment, payload);
    return memory ? (*result = memory, 0) : errno;
}
