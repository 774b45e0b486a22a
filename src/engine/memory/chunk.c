#include "chunk.h"

#include "heap.h"

#include <limits.h>
#include <string.h>

#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)

/* Chunks double in size, which keeps their number low, up to this limit. Beyond it, most of a new
 * chunk would never be used. */
#define LARGEST_STEP (32 * MB)

struct first_sizes first_sizes = DEFAULT_FIRST_SIZES;

static struct chunk *create(size_t size, size_t granule) {
    if (size > LARGEST_SIZE) return NULL;
    size = round_up(size, granule);
    size_t header = sizeof(struct chunk) + round_up(size / granule, WORD_BITS) / CHAR_BIT;
    struct chunk *chunk = internal_alloc(header + granule + size);
    if (!chunk) return NULL;
    memset(chunk, 0, header);
    chunk->base = (char *)round_up((uintptr_t)chunk + header, granule);
    chunk->size = size;
    chunk->shift = __builtin_ctzl(granule);
    checks_poison(chunk->base, size);
    return chunk;
}

struct chunk *chunk_create(size_t needed, size_t wanted, size_t granule) {
    struct chunk *chunk = wanted > needed ? create(wanted, granule) : NULL;
    return chunk ? chunk : create(needed, granule);
}

void chunk_destroy_list(struct chunk *chunk) {
    while (chunk) {
        struct chunk *next = chunk->next;
        checks_unpoison(chunk->base, chunk->size);
        internal_free(chunk);
        chunk = next;
    }
}

size_t chunk_next_size(size_t first_size, size_t so_far) {
    return larger(first_size, smaller(so_far, LARGEST_STEP));
}

struct chunk **chunk_find(struct chunk **list, const void *address) {
    while (*list && (uintptr_t)address - (uintptr_t)(*list)->base >= (*list)->size)
        list = &(*list)->next;
    return list;
}

size_t chunk_list_size(const struct chunk *chunk) {
    size_t total = 0;
    for (; chunk; chunk = chunk->next) total += chunk->size;
    return total;
}

/* Returns the first granule in [from, to) whose being a hole equals `hole`, or `to` if there is
 * none. */
static size_t scan(const struct chunk *chunk, size_t from, size_t to, bool hole) {
    unsigned long invert = hole ? 0 : ~0UL;
    for (; from < to; from = round_up(from + 1, WORD_BITS)) {
        unsigned long word = (chunk->bits[from / WORD_BITS] ^ invert) >> from % WORD_BITS;
        if (word) return smaller(from + __builtin_ctzl(word), to);
    }
    return to;
}

/* Where the hole that ends at granule `end` starts; `end` if there is none. */
static size_t hole_start(const struct chunk *chunk, size_t end) {
    while (end) {
        size_t last = (end - 1) % WORD_BITS;
        unsigned long word = ~chunk->bits[(end - 1) / WORD_BITS] << (WORD_BITS - 1 - last);
        if (word) return end - __builtin_clzl(word);
        end -= last + 1;
    }
    return 0;
}

static void flip(struct chunk *chunk, size_t from, size_t to) {
    while (from < to) {
        size_t count = smaller(to - from, WORD_BITS - from % WORD_BITS);
        chunk->bits[from / WORD_BITS] ^= ~0UL >> (WORD_BITS - count) << from % WORD_BITS;
        from += count;
    }
}

static bool is_all(const struct chunk *chunk, size_t offset, size_t size, bool hole) {
    if (offset > chunk->size || size > chunk->size - offset) return false;
    size_t from = offset >> chunk->shift;
    size_t to = (offset + size) >> chunk->shift;
    return from << chunk->shift == offset && scan(chunk, from, to, !hole) == to;
}

bool chunk_is_allocated(const struct chunk *chunk, size_t offset, size_t size) {
    return is_all(chunk, offset, size, false);
}

bool chunk_add_hole(struct chunk *chunk, size_t offset, size_t size) {
    if (!is_all(chunk, offset, size, false)) return false;
    flip(chunk, offset >> chunk->shift, (offset + size) >> chunk->shift);
    chunk->holes += size;
    return true;
}

bool chunk_fill_hole(struct chunk *chunk, size_t offset, size_t size) {
    if (!is_all(chunk, offset, size, true)) return false;
    flip(chunk, offset >> chunk->shift, (offset + size) >> chunk->shift);
    chunk->holes -= size;
    return true;
}

size_t chunk_find_hole(const struct chunk *chunk, size_t from, size_t size) {
    if (size > chunk->holes) return NO_HOLE;
    size_t count = size >> chunk->shift;
    size_t end = chunk->size >> chunk->shift;
    for (size_t at = from >> chunk->shift;;) {
        size_t start = scan(chunk, at, end, true);
        if (end - start < count) return NO_HOLE;
        at = scan(chunk, start, start + count, false);
        if (at == start + count) return start << chunk->shift;
    }
}

size_t chunk_largest_hole(const struct chunk *chunk) {
    size_t end = chunk->holes ? chunk->size >> chunk->shift : 0;
    size_t largest = 0;
    for (size_t at = 0; at < end;) {
        size_t start = scan(chunk, at, end, true);
        at = scan(chunk, start, end, false);
        largest = larger(largest, at - start);
    }
    return largest << chunk->shift;
}

void chunk_truncate(struct chunk *chunk, size_t offset) {
    size_t end = chunk->used >> chunk->shift;
    if (chunk->holes) offset = hole_start(chunk, offset >> chunk->shift) << chunk->shift;
    chunk->used = offset;
    for (size_t at = offset >> chunk->shift; chunk->holes && at < end;) {
        size_t start = scan(chunk, at, end, true);
        at = scan(chunk, start, end, false);
        flip(chunk, start, at);
        chunk->holes -= (at - start) << chunk->shift;
    }
}
