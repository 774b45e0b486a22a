/* Levels are loaded and unloaded, and a few of their blocks survive. */
#include "workload.h"

#include <malloc.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BLOCKS = 1 << 19, SURVIVORS = 2048, SURVIVAL_ODDS = 500, SUBSYSTEMS = 4 };

struct world {
    void **blocks;
    size_t count;
    void **survivors; /* a ring: each newcomer replaces the oldest */
    size_t survived;
    uint64_t random, sum;
};

static struct world make_world(void) {
    return (struct world){.blocks = scratch(MOST_BLOCKS, sizeof(void *)),
                          .survivors = scratch(SURVIVORS, sizeof(void *)),
                          .random = 7};
}

/* By bytes, a level is about a third each of objects, meshes and textures. */
static size_t asset_size(uint64_t *random) {
    uint32_t kind = random_below(random, 16000);
    if (kind == 0) return spread_size(random, 512 * KB, 5);
    if (kind <= 50) return spread_size(random, 8 * KB, 5);
    return game_size(random);
}

/* The last asset is cut to fit, so that levels of one size really are. */
static void load_level(struct world *world, size_t bytes) {
    for (size_t loaded = 0; loaded < bytes && world->count < MOST_BLOCKS;) {
        void *parse_buffer = world->count % 4 ? NULL : make_block(game_size(&world->random));
        size_t size = asset_size(&world->random);
        if (size > 256 && size > bytes - loaded) size = 256 + bytes - loaded;
        if (size <= 256 && random_below(&world->random, SURVIVAL_ODDS) == 0)
            world->sum += replace_block(&world->survivors[world->survived++ % SURVIVORS], size);
        else
            world->blocks[world->count++] = make_block(size);
        world->sum += drop_block(parse_buffer);
        loaded += size;
    }
}

/* Each subsystem frees its own blocks in turn. */
static void unload_level(struct world *world) {
    for (size_t subsystem = 0; subsystem < SUBSYSTEMS; subsystem++)
        for (size_t i = subsystem; i < world->count; i += SUBSYSTEMS)
            world->sum += drop_block(world->blocks[i]);
    world->count = 0;
}

static uint64_t end_world(struct world *world) {
    return world->sum + drop_blocks(world->survivors, SURVIVORS);
}

uint64_t run_levels(void) {
    static const size_t megabytes[] = {200, 120, 240};
    struct world world = make_world();
    restart_clock();
    for (size_t i = 0; i < sizeof megabytes / sizeof *megabytes; i++) {
        load_level(&world, megabytes[i] * MB);
        unload_level(&world);
    }
    return end_world(&world);
}

static int compare_words(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* The OS pages that hold survivors, which no allocator can give back. */
static size_t pinned_bytes(const struct world *world) {
    size_t os_page = (size_t)sysconf(_SC_PAGESIZE), count = 0, distinct = 0;
    uintptr_t numbers[2 * SURVIVORS];
    for (size_t i = 0; i < SURVIVORS && world->survivors[i]; i++) {
        uintptr_t start = (uintptr_t)world->survivors[i];
        numbers[count++] = start / os_page;
        numbers[count++] = (start + checked_size(world->survivors[i]) - 1) / os_page;
    }
    qsort(numbers, count, sizeof *numbers, compare_words);
    for (size_t i = 0; i < count; i++) distinct += i == 0 || numbers[i] != numbers[i - 1];
    return distinct * os_page;
}

static void report_growth(const char *name, size_t at_start) {
    report(name, ((double)resident_bytes() - (double)at_start) / MB);
}

/* Returns the RSS from before the level. */
static size_t visit_level(struct world *world) {
    size_t at_start = resident_bytes();
    load_level(world, 300 * MB);
    report_growth("loaded_mb", at_start);
    unload_level(world);
    report_growth("freed_mb", at_start);
    return at_start;
}

uint64_t run_level_trim(void) {
    struct world world = make_world();
    size_t at_start = visit_level(&world);
    malloc_trim(0);
    report_growth("trimmed_mb", at_start);
    report("pinned_mb", (double)pinned_bytes(&world) / MB);
    return end_world(&world);
}

/* A menu runs at 60 frames a second on a few small blocks, and never calls malloc_trim. */
uint64_t run_level_decay(void) {
    enum { FRAME_RATE = 60, SECONDS = 12, WIDGETS = 300 };
    void **widgets = scratch(WIDGETS, sizeof *widgets);
    struct world world = make_world();
    size_t at_start = visit_level(&world);
    for (int frame = 1; frame <= SECONDS * FRAME_RATE; frame++) {
        for (int i = 0; i < WIDGETS; i++) widgets[i] = make_block(game_size(&world.random));
        world.sum += drop_blocks(widgets, WIDGETS);
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / FRAME_RATE}, NULL);
        if (frame == 3 * FRAME_RATE) report_growth("after_3s_mb", at_start);
    }
    report_growth("after_12s_mb", at_start);
    return end_world(&world);
}

/* Every level differs, and the ring of survivors is full from the start, so live bytes are flat. */
uint64_t run_level_cycles(void) {
    enum { CYCLES = 100, WARM_UP = 3 };
    struct world world = make_world();
    for (int i = 0; i < SURVIVORS; i++) world.survivors[i] = make_block(64);
    size_t early = 0, late = 0, last = 0;
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        load_level(&world, 100 * MB);
        last = resident_bytes();
        size_t *highest = cycle < WARM_UP ? &early : &late;
        if (last > *highest) *highest = last;
        unload_level(&world);
    }
    report("first_3_mb", (double)early / MB);
    report("later_mb", (double)late / MB);
    report("last_mb", (double)last / MB);
    return end_world(&world);
}
