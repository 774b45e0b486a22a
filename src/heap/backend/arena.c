#include "heap/backend/arena.h"

#include "heap/backend/address_map.h"
#include "heap/backend/age.h"
#include "os/private_map.h"
#include "os/thread.h"

/* A page, the span that is cut from it, and a busy span beside that, with their remainders. */
enum { DESCRIPTORS_PER_CHANGE = 8 };

/* The rest of the arenas are for when all of these are locked. */
enum { HOMES_MAX = ARENAS_MAX - 4, HOMES_PER_PROCESSOR = 2 };

struct arena arenas[ARENAS_MAX];

/* Raised before an arena is first locked, so whoever takes its lock next sees that. */
static _Atomic unsigned highest_used;

struct arena *arenas_end(void) {
    return &arenas[LOAD_RELAXED(highest_used) + 1];
}

static struct arena *start_using(unsigned index) {
    unsigned highest = LOAD_RELAXED(highest_used);
    while (highest < index && !atomic_compare_exchange_weak(&highest_used, &highest, index))
        continue;
    return &arenas[index];
}

size_t arenas_mapped(void) {
    size_t bytes = 0;
    EACH_ARENA(arena) bytes += LOAD_RELAXED(arena->mapped);
    return bytes;
}

size_t arenas_dirty(void) {
    size_t bytes = 0;
    EACH_ARENA(arena) bytes += LOAD_RELAXED(arena->dirty);
    return bytes;
}

struct arena *arena_next_home(void) {
    static unsigned given, homes;
    if (!given++) return arenas;
    if (!homes) homes = (unsigned)min_size(HOMES_PER_PROCESSOR * os_processor_count(), HOMES_MAX);
    return start_using((given - 1) % homes);
}

static void add(struct arena *arena, struct span *span) {
    ASSERT(os_is_locked(&arena->lock) && span->page->arena == arena, "the span's arena is locked");
    arena->busy_spans -= span->counted_as_busy;
    free_spans_add(&arena->free, span, span->returns_as);
}

static NOINLINE void add_returned(struct arena *arena) {
    struct span *span = atomic_exchange_explicit(&arena->returned, NULL, memory_order_acquire);
    for (struct span *next; span; span = next) {
        next = span->next;
        add(arena, span);
    }
}

static void catch_up(struct arena *arena) {
    if (UNLIKELY(LOAD_RELAXED(arena->returned))) add_returned(arena);
}

void arena_lock(struct arena *arena) {
    os_lock(&arena->lock);
    catch_up(arena);
}

bool arena_lock_briefly(struct arena *arena) {
    if (UNLIKELY(!os_lock_briefly(&arena->lock))) return false;
    catch_up(arena);
    return true;
}

void arena_unlock(struct arena *arena) {
    STORE_RELAXED(arena->dirty, arena->free.granules[SPAN_DIRTY] * GRANULE);
    os_unlock(&arena->lock);
}

struct arena *arena_lock_any(struct arena *home) {
    if (LIKELY(arena_lock_briefly(home))) return home;
    for (unsigned index = 0; index < ARENAS_MAX; index++)
        if (arena_lock_briefly(start_using(index))) return &arenas[index];
    arena_lock(home);
    return home;
}

/* Drops the lock while it maps. */
static void *alloc_metadata(struct arena *arena, size_t size) {
    if (pool_has_room(&arena->metadata, size, CACHE_LINE))
        return pool_alloc(&arena->metadata, size, CACHE_LINE);
    struct pool fresh = PRIVATE_POOL;
    size_t before = fresh.mapped = arena->metadata.mapped;
    arena_unlock(arena);
    void *piece = pool_alloc(&fresh, size, CACHE_LINE);
    arena_lock(arena);
    if (piece) arena->metadata.unused = fresh.unused;
    arena->metadata.mapped += fresh.mapped - before;
    return piece;
}

bool arena_stock(struct arena *arena) {
    while (UNLIKELY(arena->free.spare_count < DESCRIPTORS_PER_CHANGE)) {
        void *descriptor = alloc_metadata(arena, sizeof(struct span));
        if (!descriptor) return false;
        descriptor_discard(&arena->free, descriptor);
    }
    return true;
}

void *arena_metadata(struct arena *home, size_t size) {
    struct arena *arena = arena_lock_any(home);
    void *piece = alloc_metadata(arena, size);
    arena_unlock(arena);
    return piece;
}

struct span *arena_take_busy(struct arena *arena, struct place place, size_t granules) {
    ASSERT(os_is_locked(&arena->lock), "the span's arena is locked");
    struct span *span = free_spans_take(&arena->free, place, granules, NULL);
    span_set_use(span, SPAN_BUSY);
    arena->busy_spans++;
    return span;
}

static void push_returned(struct arena *arena, struct span *span) {
    span_set_use(span, SPAN_BUSY);
    struct span *first = LOAD_RELAXED(arena->returned);
    do span->next = first;
    while (!atomic_compare_exchange_weak_explicit(&arena->returned, &first, span,
                                                  memory_order_release, memory_order_relaxed));
}

bool arena_return(struct span *span, enum span_use kind, uint8_t stamp) {
    struct page *page = span->page;
    struct arena *arena = page->arena;
    bool emptied = false;
    if (page->reserved) stamp = STAMP_KEPT;
    if (kind != SPAN_CLEAN) age_set(span_region(span), stamp);
    span->returns_as = kind;
    span->counted_as_busy = span_use(span) == SPAN_BUSY;
    if (LIKELY(arena_lock_briefly(arena))) {
        add(arena, span);
        emptied = page->free_granules == page->granules && page->scarce;
        arena_unlock(arena);
    } else {
        push_returned(arena, span);
    }
    if (kind != SPAN_CLEAN && stamp != STAMP_KEPT) STORE_RELAXED(arena->purge_due, true);
    return emptied;
}

void arenas_lock_all(void) {
    for (unsigned index = 0; index < ARENAS_MAX; index++) arena_lock(&arenas[index]);
}

void arenas_unlock_all(void) {
    for (unsigned index = 0; index < ARENAS_MAX; index++) arena_unlock(&arenas[index]);
}

static void recover_busy_spans(struct arena *arena, const struct page *page) {
    for (char *at = page->start; at < page_end(page); at = span_end(span_containing(at))) {
        struct span *span = address_map_span(at);
        if (span_use(span) != SPAN_BUSY) continue;
        age_set(span_region(span), age_stamp_now());
        free_spans_add(&arena->free, span, SPAN_DIRTY);
    }
}

void arenas_after_fork(void) {
    EACH_ARENA(arena) {
        arena_lock(arena);
        struct tree_node *node = arena->busy_spans ? tree_ceiling(&arena->pages, 0, 0) : NULL;
        for (; node; node = tree_next(node))
            recover_busy_spans(arena, CONTAINER_OF(node, struct page, node));
        arena->busy_spans = 0;
        STORE_RELAXED(arena->purge_due, true);
        arena_unlock(arena);
    }
}
