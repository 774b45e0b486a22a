#include "kit/random.h"
#include "kit/require.h"
#include "soak.h"

#include <pthread.h>
#include <sumac/sumac.h>

/* Each exchange pairs with the one before it, and so hands over a holding and its block. */
static struct holding *_Atomic market[1024];

/* A heap, and the blocks in it. Workers hold the lock as readers while they use either. */
static struct level {
    pthread_rwlock_t lock;
    sumac_heap *heap;
    struct holding *_Atomic market[256];
} levels[3] = {[0 ... 2] = {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP}};

static size_t random_size(struct worker *worker) {
    uint32_t rarity = random_below(&worker->random, 1 << 20);
    size_t most = rarity < 2         ? 80 * MB
                  : rarity < 1 << 8  ? 2 * MB
                  : rarity < 1 << 12 ? 128 * KB
                  : rarity < 1 << 16 ? 8 * KB
                  : rarity < 1 << 19 ? 256
                                     : 64;
    return random_below(&worker->random, (uint32_t)most) + 1;
}

static void require_contents(const struct holding *holding, size_t length) {
    REQUIRE(pattern_holds(holding->start, holding->pattern, length),
            "the block of %zu bytes at %p was changed", holding->pattern.size, holding->start);
}

static void keep(struct worker *worker, struct holding *holding, char *start, size_t size) {
    REQUIRE(start, "%zu bytes were refused", size);
    *holding = (struct holding){start, {random_next(&worker->random), size, false}};
    pattern_write(start, holding->pattern);
    worker->calls++;
}

static void acquire(struct worker *worker, struct holding *holding) {
    size_t size = random_size(worker);
    uint32_t how = random_below(&worker->random, 64);
    size_t alignment = how < 8 ? (size_t)32 << how * how / 5 : 16;
    char *start = how < 8    ? sumac_aligned_alloc(alignment, size)
                  : how < 16 ? sumac_calloc(1, size)
                             : sumac_malloc(size);
    REQUIRE((uintptr_t)start % alignment == 0, "%p is not aligned to %zu", start, alignment);
    REQUIRE(!start || how / 8 != 1 || is_all_zero(start, size), "%p is not zeroed", start);
    keep(worker, holding, start, size);
}

static void resize(struct worker *worker, struct holding *holding) {
    size_t size = random_size(worker);
    holding->start = sumac_realloc(holding->start, size);
    if (holding->start) require_contents(holding, size);
    keep(worker, holding, holding->start, size);
}

static void release(struct holding *holding) {
    if (holding->start) require_contents(holding, SIZE_MAX);
    sumac_free(holding->start);
    holding->start = NULL;
}

static void trade(struct worker *worker, struct holding *holding, struct holding *_Atomic *stall) {
    struct holding *parcel = sumac_malloc(sizeof *parcel);
    REQUIRE(parcel, "a small block was refused");
    *parcel = *holding;
    parcel = atomic_exchange(stall, parcel);
    *holding = parcel ? *parcel : (struct holding){0};
    sumac_free(parcel);
    worker->calls += 2;
}

static void work_in_a_level(struct worker *worker) {
    struct level *level = &levels[random_below(&worker->random, COUNT_OF(levels))];
    if (pthread_rwlock_tryrdlock(&level->lock) != 0) return;
    sumac_set_heap(level->heap);
    for (uint32_t left = level->heap ? random_below(&worker->random, 64) : 0; left; left--) {
        struct holding holding;
        acquire(worker, &holding);
        trade(worker, &holding,
              &level->market[random_below(&worker->random, COUNT_OF(level->market))]);
        if (holding.start && left % 4 == 0) resize(worker, &holding);
        REQUIRE(!holding.start || sumac_heap_of(holding.start) == level->heap,
                "%p has left its heap", holding.start);
        if (left % 8) release(&holding);
    }
    sumac_set_heap(NULL);
    pthread_rwlock_unlock(&level->lock);
}

static void replace_heap(struct level *level, sumac_heap *next) {
    pthread_rwlock_wrlock(&level->lock);
    for (size_t i = 0; i < COUNT_OF(level->market); i++) {
        struct holding *parcel = atomic_exchange(&level->market[i], NULL);
        if (parcel) require_contents(parcel, SIZE_MAX);
    }
    sumac_heap_destroy(level->heap);
    level->heap = next;
    pthread_rwlock_unlock(&level->lock);
}

void levels_replace_one(void) {
    static unsigned turn;
    replace_heap(&levels[turn++ % COUNT_OF(levels)], sumac_heap_create("level"));
}

void levels_end(void) {
    for (size_t i = 0; i < COUNT_OF(levels); i++) replace_heap(&levels[i], NULL);
}

void worker_churn(struct worker *worker, uint64_t calls) {
    sumac_set_tag(random_below(&worker->random, 4) ? SUMAC_NO_TAG : sumac_tag_named("soak"));
    work_in_a_level(worker);
    for (uint64_t end = worker->calls + calls; worker->calls < end;) {
        uint32_t choice = random_below(&worker->random, WORKER_SLOTS * 16);
        struct holding *holding = &worker->slots[choice / 16];
        if (!holding->start) {
            acquire(worker, holding);
        } else if (choice % 16 < 2) {
            trade(worker, holding, &market[random_below(&worker->random, COUNT_OF(market))]);
        } else if (choice % 16 < 4) {
            resize(worker, holding);
        } else {
            release(holding);
            worker->calls++;
        }
    }
    sumac_set_tag(SUMAC_NO_TAG);
}

void worker_clear(struct worker *worker) {
    for (size_t slot = 0; slot < WORKER_SLOTS; slot++) release(&worker->slots[slot]);
}

void market_clear(void) {
    for (size_t i = 0; i < COUNT_OF(market); i++) {
        struct holding *parcel = atomic_exchange(&market[i], NULL);
        if (parcel) release(parcel);
        sumac_free(parcel);
    }
}
