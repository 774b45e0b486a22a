/* Seeded calls on heaps and under tags, from several threads and at changing levels. After each,
 * the figures must be those of a plain list of the live blocks. */
#include "../fixture.h"
#include "config/options.h"
#include "heap/heap.h"
#include "kit/model.h"
#include "kit/other_thread.h"
#include "kit/random.h"
#include "kit/require.h"

enum { SLOTS = 2048, HEAPS = 5, TAGS = 4, IDLERS = 3, BUDGET = 300 * KB };

/* Heap 0 is the default one, and tag 0 is none. */
struct slot {
    char *start;
    struct pattern pattern;
    unsigned heap, tag;
};

struct tag_model {
    uint64_t live, peak, resource;
    unsigned crossings, calls;
};

static struct {
    uint64_t random;
    bool changes_level;
    struct slot slots[SLOTS];
    sumac_heap *heaps[HEAPS];
    struct tag_model tags[TAGS];
} game;

static unsigned below(unsigned bound) {
    return random_below(&game.random, bound);
}

static size_t any_size(void) {
    static const unsigned most[] = {20, 20, 64, 64, 64, 300, 300, 1100, 5000, 33000};
    if (!below(300)) return below(3) ? below(600 * KB) : below(12 * MB);
    return below(20) ? below(most[below(COUNT_OF(most))]) : 32 * KB - 8 + below(16);
}

static void count_call(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context) {
    (void)context;
    REQUIRE(live_bytes > budget && !sumac_current_heap(), "a callback has the wrong figures");
    game.tags[tag].calls++;
}

static void change_tag(unsigned number, uint64_t leaving, uint64_t coming) {
    struct tag_model *tag = &game.tags[number];
    uint64_t before = tag->live;
    tag->live += coming - leaving;
    tag->crossings += before <= BUDGET && tag->live > BUDGET;
    if (tag->live > tag->peak) tag->peak = tag->live;
}

static void require_intact(const struct slot *slot, size_t length) {
    REQUIRE(pattern_holds(slot->start, slot->pattern, length), "%p was changed", slot->start);
    REQUIRE(sumac_heap_of(slot->start) == game.heaps[slot->heap], "%p is in the wrong heap",
            slot->start);
}

static void keep(struct slot *slot, char *start, size_t size) {
    REQUIRE(start, "%zu bytes were refused", size);
    slot->start = start;
    slot->pattern = (struct pattern){random_next(&game.random), size, size < 100};
    pattern_write(start, slot->pattern);
    require_intact(slot, 0);
    size_t usable = sumac_usable_size(start);
    REQUIRE(slot->tag ? usable == size : usable >= size, "%zu bytes give %zu", size, usable);
}

static void forget(struct slot *slot) {
    require_intact(slot, SIZE_MAX);
    change_tag(slot->tag, slot->pattern.size, 0);
    slot->start = NULL;
}

static void release(struct slot *slot) {
    char *start = slot->start;
    if (start) forget(slot);
    sumac_free(start);
}

static void allocate(struct slot *slot, unsigned heap, size_t size) {
    release(slot);
    unsigned how = below(8);
    size_t alignment = how % 4 == 3 ? (size_t)1 << below(15) : 16;
    bool is_named = how < 4;
    sumac_heap *chosen = game.heaps[heap];
    sumac_set_heap(is_named ? game.heaps[below(HEAPS)] : chosen);
    char *start = how % 4 == 3 ? is_named ? sumac_heap_aligned_alloc(chosen, alignment, size)
                                          : sumac_aligned_alloc(alignment, size)
                  : how % 4 == 2
                      ? is_named ? sumac_heap_calloc(chosen, 1, size) : sumac_calloc(1, size)
                  : is_named ? sumac_heap_alloc(chosen, size)
                             : sumac_malloc(size);
    REQUIRE((uintptr_t)start % alignment == 0, "%p is not aligned to %zu", start, alignment);
    REQUIRE(how % 4 != 2 || is_all_zero(start, size), "%p is not zeroed", start);
    *slot = (struct slot){.heap = heap, .tag = sumac_current_tag()};
    change_tag(slot->tag, 0, size);
    keep(slot, start, size);
}

static void resize(struct slot *slot) {
    if (!slot->start) return;
    size_t old = slot->pattern.size, size = 1 + (below(2) ? any_size() : old / 8 * below(16));
    unsigned tag = sumac_current_tag() ?: slot->tag;
    if (tag != slot->tag) change_tag(slot->tag, old, 0);
    change_tag(tag, tag == slot->tag ? old : 0, size);
    slot->tag = tag;
    slot->start = sumac_realloc(slot->start, size);
    require_intact(slot, size);
    keep(slot, slot->start, size);
}

static void replace_heap(unsigned heap) {
    sumac_set_heap(NULL);
    for (struct slot *slot = game.slots; slot < game.slots + SLOTS; slot++)
        if (slot->start && slot->heap == heap) forget(slot);
    sumac_heap_destroy(game.heaps[heap]);
    game.heaps[heap] = sumac_heap_create("level");
}

static void replace_resource(unsigned number) {
    struct tag_model *tag = &game.tags[number];
    sumac_unregister_resource("sound", number);
    change_tag(number, tag->resource, 0);
    sumac_set_tag(number);
    sumac_register_resource("sound", number, tag->resource = below(100 * KB));
    change_tag(number, 0, tag->resource);
}

static void require_tags(void) {
    for (unsigned number = 1; number < TAGS; number++) {
        const struct tag_model *tag = &game.tags[number];
        struct sumac_tag_stats stats = stats_of(number);
        REQUIRE(stats.live_bytes == tag->live && stats.peak_bytes == tag->peak &&
                    tag->calls == tag->crossings,
                "tag %u has %zu bytes, a peak of %zu and %u callbacks, and not %zu, %zu and %u",
                number, (size_t)stats.live_bytes, (size_t)stats.peak_bytes, tag->calls,
                (size_t)tag->live, (size_t)tag->peak, tag->crossings);
    }
}

/* A heap's bytes in use are its blocks', with what rounding, headers and headroom add. */
static void require_usage(void) {
    sumac_trim();
    require_valid_heap();
    for (unsigned heap = 1; heap < HEAPS; heap++) {
        size_t bytes = 0, most = 0;
        for (const struct slot *slot = game.slots; slot < game.slots + SLOTS; slot++) {
            if (!slot->start || slot->heap != heap) continue;
            struct heap_block block;
            REQUIRE(heap_locate(slot->start, &block) == HEAP_BLOCK, "%p is lost", slot->start);
            bytes += slot->pattern.size;
            most += block.size;
        }
        struct sumac_heap_usage usage;
        sumac_heap_get_usage(game.heaps[heap], &usage, sizeof usage);
        REQUIRE(usage.in_use == most && bytes <= most && most <= usage.in_spans &&
                    usage.in_spans <= usage.peak_in_spans,
                "a heap has %zu bytes in use, and not %zu", usage.in_use, most);
    }
}

static void step(void) {
    unsigned call = below(1000), first = below(SLOTS);
    struct slot *slot = &game.slots[first];
    if (call < 400) {
        allocate(slot, below(HEAPS), any_size());
    } else if (call < 650) {
        release(slot);
    } else if (call < 850) {
        resize(slot);
    } else if (call < 970) {
        sumac_set_tag(below(2) ? below(TAGS) : SUMAC_NO_TAG);
    } else if (call < 980) {
        size_t size = below(2000);
        for (unsigned heap = below(HEAPS), left = below(300); left--;)
            allocate(&game.slots[(first + left) % SLOTS], heap, size);
    } else if (call < 985) {
        for (unsigned left = below(600); left--;) release(&game.slots[(first + left) % SLOTS]);
    } else if (call < 990) {
        replace_heap(1 + below(HEAPS - 1));
    } else if (call < 994) {
        replace_resource(1 + below(TAGS - 1));
    } else if (call < 996) {
        require_usage();
    } else if (game.changes_level) {
        REQUIRE(sumac_set_tracking((sumac_tracking)below(4)), "a level was refused");
    }
    require_tags();
}

static void take_turn(void *unused) {
    (void)unused;
    for (unsigned left = below(200); left--;) step();
    sumac_set_heap(NULL);
}

/* SUMAC_TEST_SEED tries other sequences. */
static void play(sumac_tracking level, bool changes_level) {
    static struct idler idlers[IDLERS];
    const char *chosen = getenv("SUMAC_TEST_SEED");
    game.random = 2 * level + changes_level + (chosen ? strtoull(chosen, NULL, 0) << 8 : 0);
    game.changes_level = changes_level;
    sumac_get_tracking();
    options.sample_interval = 8 * KB;
    cr_assert(sumac_set_tracking(level));
    for (unsigned tag = 1; tag < TAGS; tag++)
        sumac_set_tag_budget(sumac_tag_named((char[]){(char)('a' + tag), 0}), BUDGET, count_call,
                             NULL);
    for (unsigned heap = 1; heap < HEAPS; heap++) replace_heap(heap);
    for (int turn = 0; turn < 200; turn++) {
        struct idler *idler = &idlers[below(IDLERS)];
        on_idler(idler, take_turn, NULL);
        if (!below(10)) idler_end(idler);
    }
    for (unsigned heap = 1; heap < HEAPS; heap++) replace_heap(heap);
    for (unsigned i = 0; i < SLOTS; i++) release(&game.slots[i]);
    for (unsigned i = 0; i < IDLERS; i++) idler_end(&idlers[i]);
    require_tags();
    require_usage();
    cr_assert(bytes_in_use() == 0 && sumac_check_heap() == 0 && game.tags[1].crossings > 0);
}

Test(heaps_model, at_off) {
    play(SUMAC_TRACK_OFF, false);
}

Test(heaps_model, at_sample) {
    play(SUMAC_TRACK_SAMPLE, false);
}

Test(heaps_model, at_leaks) {
    play(SUMAC_TRACK_LEAKS, false);
}

Test(heaps_model, at_full) {
    play(SUMAC_TRACK_FULL, false);
}

Test(heaps_model, while_the_level_changes) {
    play(SUMAC_TRACK_OFF, true);
}
