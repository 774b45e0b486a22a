#include "actor.h"

#include "kit/random.h"
#include "kit/require.h"

#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <sumac/debug.h>
#include <sumac/sumac.h>
#include <sys/mman.h>

enum { KB = 1024, SLOTS = 256, BURST = 48, PATH_BITS = 14, BUDGET = 4000 * KB };

static size_t *_Atomic shared[SLOTS]; /* each exchange pairs with the one before it */
static sumac_tag tag;
static sumac_heap *heap;

static void ignore_excess(sumac_tag over, uint64_t live_bytes, uint64_t budget, void *context) {
    (void)over, (void)live_bytes, (void)budget, (void)context;
}

void actors_start(void) {
    heap = sumac_heap_create("actors");
    tag = sumac_tag_named("actors");
    sumac_set_tag_budget(tag, BUDGET, ignore_excess, NULL);
}

static size_t choose_size(struct actor *actor) {
    static const uint32_t limits[] = {100, 100, 1000, 1000, 8 * KB, 32 * KB, 100 * KB, 700 * KB};
    return 2 * sizeof(size_t) +
           random_below(&actor->random, limits[random_next(&actor->random) % 8]);
}

/* A block has its size in its first word, and the size's low byte in its last byte. */
static size_t *mark(struct actor *actor, size_t *block, size_t size) {
    REQUIRE(block, "%zu bytes were refused", size);
    actor->allocations++;
    *block = size;
    ((unsigned char *)block)[size - 1] = (unsigned char)size;
    return block;
}

static size_t *checked(size_t *block) {
    if (block)
        MUST(malloc_usable_size(block) >= *block &&
             ((unsigned char *)block)[*block - 1] == (unsigned char)*block);
    return block;
}

static size_t *swap_shared(struct actor *actor, size_t *block) {
    return checked(atomic_exchange(&shared[random_below(&actor->random, SLOTS)], block));
}

/* Each path is another call stack. The comments keep compilers from merging the two calls. */
static __attribute__((noinline)) void *malloc_by_path(size_t size, uint32_t path, int bits) {
    void *block;
    if (!bits) {
        block = malloc(size);
        __asm__ volatile("# at the end");
    } else if (path >> (bits - 1) & 1) {
        __asm__ volatile("# before one");
        block = malloc_by_path(size, path, bits - 1);
        __asm__ volatile("# after one");
    } else {
        __asm__ volatile("# before zero");
        block = malloc_by_path(size, path, bits - 1);
        __asm__ volatile("# after zero");
    }
    return block;
}

static void *allocate(struct actor *actor, size_t size) {
    uint32_t choice = random_below(&actor->random, 1 << PATH_BITS);
    switch (random_below(&actor->random, 5)) {
    case 0:
        return calloc(1, size);
    case 1:
        return memalign((size_t)16 << choice % 13, size);
    case 2:
        return sumac_malloc_at(size, "script", choice);
    case 3:
        return realloc(swap_shared(actor, NULL), size);
    default:
        return malloc_by_path(size, choice, PATH_BITS);
    }
}

/* More than a bin holds, so that the thread needs its heap's lock. */
static void make_burst(struct actor *actor) {
    size_t *blocks[BURST], size = 2 * KB + random_below(&actor->random, 30 * KB);
    for (int i = 0; i < BURST; i++) blocks[i] = mark(actor, malloc(size), size);
    for (int i = 0; i < BURST; i++) free(checked(blocks[i]));
}

/* Large enough for a page of its own, which grows by mremap. */
static void grow_huge_block(struct actor *actor) {
    size_t size = (size_t)9000 * KB;
    size_t *block = mark(actor, malloc(40 * (size_t)KB), 40 * (size_t)KB);
    block = mark(actor, realloc(checked(block), size), size);
    free(mark(actor, realloc(checked(block), 2 * size), 2 * size));
}

static void change_mapping(struct actor *actor) {
    size_t size = (size_t)64 * KB * (1 + random_below(&actor->random, 8));
    if (actor->mapping && random_below(&actor->random, 2)) {
        actor->mapping = mremap(actor->mapping, actor->mapped_bytes, size, MREMAP_MAYMOVE);
    } else {
        if (actor->mapping) MUST(munmap(actor->mapping, actor->mapped_bytes) == 0);
        actor->mapping =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    MUST(actor->mapping != MAP_FAILED);
    actor->mapping[0] = 1;
    actor->mapped_bytes = size;
}

void actor_play(struct actor *actor) {
    /* The tests know the actors' tracked blocks by their tag. */
    bool is_tagged = sumac_is_tracking() || random_below(&actor->random, 2);
    sumac_tag outer = sumac_set_tag(is_tagged ? tag : SUMAC_NO_TAG);
    sumac_set_heap(random_below(&actor->random, 3) ? NULL : heap);
    uint32_t choice = random_below(&actor->random, 512);
    size_t size = choose_size(actor);
    free(swap_shared(actor, mark(actor, allocate(actor, size), size)));
    if (choice % 8 == 1) make_burst(actor);
    if (choice % 8 == 2) change_mapping(actor);
    if (choice == 3) grow_huge_block(actor);
    if (choice % 64 == 4) {
        sumac_mark_frame();
        actor->frames++;
    }
    sumac_set_heap(NULL);
    sumac_set_tag(outer);
}

void actor_tidy(struct actor *actor) {
    struct sumac_heap_stats stats;
    if (random_below(&actor->random, 2)) {
        malloc_trim(0);
    } else {
        sumac_get_heap_stats(&stats, sizeof stats);
        MUST(stats.mapped && stats.in_use <= stats.mapped);
    }
}

void actors_finish(void) {
    for (int slot = 0; slot < SLOTS; slot++) free(checked(atomic_exchange(&shared[slot], NULL)));
}
