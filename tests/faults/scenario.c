/* A short life of a game, through every path that calls the system. After each step the heap must
 * be valid and every live block unchanged. An allocation may fail only with ENOMEM, and only once
 * a fault has been injected. When the faults stop, allocation must work again, and no memory may
 * have been lost. Prints whether the saboteur struck. */
#include "api/background.h"
#include "config/options.h"
#include "heap/backend/arena.h"
#include "heap/inspect.h"
#include "kit/clock.h"
#include "kit/other_thread.h"
#include "kit/pattern.h"
#include "kit/require.h"
#include "os/threads/background_thread.h"
#include "saboteur.h"

#include <string.h>
#include <sumac/sumac.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of a larger block, only this much is written and checked. */
#define WRITTEN_MAX (36 * KB)
#define SNAPSHOT "snapshot"

enum { SLOTS = 140 };

static struct block {
    char *start;
    struct pattern pattern;
} blocks[SLOTS];
static size_t live_count;
static bool healed;

static void require_cause(void) {
    REQUIRE(errno == ENOMEM, "an allocation failed with errno %d", errno);
    REQUIRE(saboteur_has_struck() && !healed, "an allocation failed for no reason");
}

static void require_contents(const struct block *block, size_t length) {
    REQUIRE(!block->start || pattern_holds(block->start, block->pattern, length),
            "the block in slot %td was changed", block - blocks);
}

static void keep(struct block *block, char *start, size_t size) {
    static uint64_t seed;
    REQUIRE(sumac_usable_size(start) >= size, "a block of %zu bytes is too small", size);
    *block = (struct block){start, {++seed << 32, min_size(size, WRITTEN_MAX), true}};
    pattern_write(start, block->pattern);
    if (size > WRITTEN_MAX) start[size - 1] = 1;
}

static void release(size_t slot) {
    require_contents(&blocks[slot], SIZE_MAX);
    errno = EDOM;
    sumac_free(blocks[slot].start);
    REQUIRE(errno == EDOM, "free changed errno to %d", errno);
    live_count -= blocks[slot].start != NULL;
    blocks[slot].start = NULL;
}

enum { ZEROED = 0, PLAIN = 1 }; /* or an alignment */

static void allocate(size_t slot, size_t size, size_t how) {
    release(slot);
    char *start = how == ZEROED  ? sumac_calloc(size, 1)
                  : how == PLAIN ? sumac_malloc(size)
                                 : sumac_aligned_alloc(how, size);
    if (!start) {
        require_cause();
        return;
    }
    REQUIRE(how == ZEROED ? is_all_zero(start, size) : (uintptr_t)start % how == 0,
            "a block of %zu bytes is not as it was asked for", size);
    live_count++;
    keep(&blocks[slot], start, size);
}

static void resize(size_t slot, size_t size) {
    struct block *block = &blocks[slot];
    if (!block->start) return;
    char *start = sumac_realloc(block->start, size);
    if (!start) {
        require_cause();
        return;
    }
    block->start = start;
    require_contents(block, size);
    keep(block, start, size);
}

static void audit(void) {
    for (size_t slot = 0; slot < SLOTS; slot++) require_contents(&blocks[slot], SIZE_MAX);
    REQUIRE(saboteur_mapping_is_intact(), "Sumac took a mapping that was not its own");
    const char *fault = heap_validate();
    REQUIRE(!fault, "the validator says: %s", fault);
}

static void load_a_level(void *unused) {
    (void)unused;
    for (size_t slot = 100; slot < 140; slot++) allocate(slot, slot % 8 * 700 + 8, slot % 3 != 0);
    allocate(1, 200 * KB, PLAIN);
    allocate(2, 5000, 4096);
    allocate(3, 100 * KB, 4 * MB);
    allocate(4, 9 * MB, ZEROED);
    resize(101, 50 * KB);
    resize(1, 300 * KB);
    resize(1, 40 * KB);
}

/* So many that the heap needs more memory for its own descriptors. */
static void make_many_spans(void) {
    static void *spans[900];
    if (sumac_is_tracking()) return; /* it would touch them all */
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (!(spans[i] = sumac_malloc(40 * KB))) require_cause();
    audit();
    for (size_t i = 0; i < COUNT_OF(spans); i++) sumac_free(spans[i]);
    sumac_trim();
}

static void grow_a_huge_block(size_t size) {
    sumac_trim();
    allocate(5, size, PLAIN);
    resize(5, size + size / 4);
    allocate(6, 9 * MB, PLAIN); /* in its way, so that it moves to a page of its own */
    resize(5, 2 * size);
    release(6);
    resize(5, 5 * size);
    resize(5, size + size / 2);
    release(5);
    /* Once madvise fails, this is a slow memset, and once is enough. */
    allocate(5, size, saboteur_is_relentless() ? PLAIN : ZEROED);
    release(5);
    sumac_trim();
}

/* Blocks that are written only at their start are judged sparse, and later cleared by purging.
 * Those that are filled are judged dense, and get huge pages. */
static void use_sparse_and_dense_blocks(void) {
    char *tables[24];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            bool is_sparse = i < 6;
            size_t size = is_sparse ? MB : 400 * KB;
            tables[i] = is_sparse ? sumac_calloc(1, size) : sumac_malloc(size);
            if (!tables[i]) require_cause();
            if (!tables[i]) continue;
            REQUIRE(!is_sparse || is_all_zero(tables[i], size), "a table is not zeroed");
            memset(tables[i], 1, is_sparse ? 100 : size);
        }
        for (size_t i = 0; i < COUNT_OF(tables); i++) sumac_free(tables[i]);
    }
}

/* The survivors' slabs need a descriptor for each piece. */
static void leave_survivors(void) {
    static void *level[3000];
    for (size_t i = 0; i < COUNT_OF(level); i++)
        if (!(level[i] = sumac_malloc(1000))) require_cause();
    for (size_t i = 0; i < COUNT_OF(level); i++)
        if (i % 300 > 60 || i % 12) sumac_free(level[i]);
    sumac_trim();
    audit();
    for (size_t i = 0; i < COUNT_OF(level); i++)
        if (i % 300 <= 60 && i % 12 == 0) sumac_free(level[i]);
}

static void unload_half(void *unused) {
    (void)unused;
    for (size_t slot = 0; slot < SLOTS; slot += 2) release(slot);
    allocate(7, 64, PLAIN);
}

static void let_time_pass(void) {
    for (int second = 0; second < 4; second++) {
        clock_advance_ms(1100);
        sumac_housekeep(UINT64_MAX);
    }
    allocate(8, 2 * MB, ZEROED);
}

static bool background_is_busy(void) {
    bool busy = false;
    EACH_ARENA(arena) busy |= LOAD_RELAXED(arena->wants_prefault) || LOAD_RELAXED(arena->purge_due);
    return busy && background_is_running();
}

/* The background thread prefaults ahead of the world, and purges it afterwards. */
static void stream_in_a_world(void) {
    static struct idler loader;
    static void *chunks[2500];
    if (!options.background || sumac_is_tracking()) return;
    on_idler(&loader, unload_half, NULL);
    REQUIRE(background_is_running() || saboteur_has_struck(), "there is no background thread");
    for (size_t i = 0; i < COUNT_OF(chunks); i++)
        if (!(chunks[i] = sumac_malloc(4000))) require_cause();
    audit();
    for (size_t i = 0; i < COUNT_OF(chunks); i++) sumac_free(chunks[i]);
    for (int i = 0; i < 200 && background_is_busy(); i++) {
        clock_advance_ms(300);
        background_wake();
        usleep(1000);
    }
    idler_end(&loader);
    api_make_single_threaded();
}

static void save_a_snapshot(void) {
    if (!sumac_is_tracking()) return;
    unlink(SNAPSHOT);
    bool saved = sumac_write_snapshot(SNAPSHOT, SUMAC_SNAPSHOT_NO_SCAN) == 0;
    REQUIRE(saved || (saboteur_has_struck() && !healed), "a snapshot failed for no reason");
    REQUIRE(saved == (access(SNAPSHOT, F_OK) == 0), "the snapshot's result and its file disagree");
}

static void fork_a_child(void) {
    pid_t child = fork();
    if (!child) {
        allocate(9, 3000, PLAIN);
        audit();
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

static void require_tracker_agrees(void) {
    if (!sumac_is_tracking()) return;
    REQUIRE(sumac_check_heap() == 0, "the tracker finds faults");
    size_t counted = sumac_count_unflagged_allocs();
    REQUIRE(counted == live_count, "%zu blocks are live, and %zu counted", live_count, counted);
}

static void require_recovery(void) {
    healed = true;
    saboteur_retire();
    load_a_level(NULL);
    audit();
    require_tracker_agrees();
    for (size_t slot = 0; slot < SLOTS; slot++) release(slot);
    sumac_trim();
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    /* A block whose guard page stays protected can never be used again. */
    REQUIRE(!stats.in_use || saboteur_has_denied_access(), "%zu bytes were lost", stats.in_use);
}

#define STEP(call) (call, audit())

static void live_a_short_life(size_t huge_size) {
    STEP(load_a_level(NULL));
    STEP(on_new_thread(unload_half, NULL));
    STEP(grow_a_huge_block(huge_size));
    STEP(on_new_thread(load_a_level, NULL));
    STEP(make_many_spans());
    STEP(stream_in_a_world());
    STEP(save_a_snapshot());
    STEP(unload_half(NULL));
    STEP(let_time_pass());
    STEP(fork_a_child());
    STEP(sumac_trim());
}

/* The time of a sweep goes with the square of its scenario's length, so there are two scenarios. */
int main(int count, char **arguments) {
    REQUIRE(count == 2, "give the size of the huge block in megabytes, or the word 'placement'");
    if (strcmp(arguments[1], "placement") == 0) {
        STEP(use_sparse_and_dense_blocks());
        STEP(leave_survivors());
    } else {
        live_a_short_life(strtoul(arguments[1], NULL, 10) * MB);
    }
    require_tracker_agrees();
    require_recovery();
    printf("%s, tracking %s\n", saboteur_has_struck() ? "struck" : "spared",
           sumac_is_tracking() ? "on" : "off");
    return 0;
}
