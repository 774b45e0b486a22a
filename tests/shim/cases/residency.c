/* What the heap keeps resident, and how many page faults it causes. glibc fails some of these. */
#include "case.h"

#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void require_growth_below(long most_mb, long before_mb, const char *cause) {
    long growth = resident_mb() - before_mb;
    CHECK(growth < most_mb, "RSS grew by %ld MB for %s", growth, cause);
}

static void touch_at_random(char *block, size_t size, int times) {
    MUST(block);
    while (times--) block[(size_t)rand() % size] = 1;
}

static void load_a_dense_level(size_t block_size) {
    for (size_t loaded = 0; loaded < 32 * MB; loaded += block_size) filled(block_size, 1);
}

CASE(sparse_blocks_stay_cheap_after_a_dense_level) {
    load_a_dense_level(60000);
    long before = resident_mb();
    touch_at_random(malloc(1024 * MB), 1024 * MB, 1000);
    require_growth_below(64, before, "a pool of 1 GB");
    for (int i = 0; i < 16; i++) touch_at_random(calloc(32, MB), 32 * MB, 16);
    require_growth_below(64, before, "16 tables of 32 MB");
    for (int i = 0; i < 300; i++) {
        char *stack = malloc(4 * MB);
        touch_at_random(stack + 4 * MB - 1, 1, 1);
    }
    require_growth_below(64, before, "300 stacks of 4 MB");
}

CASE(sparse_blocks_stay_cheap_after_dense_ones_of_their_size) {
    load_a_dense_level(MB);
    long before = resident_mb();
    for (int i = 0; i < 500; i++) touch_at_random(malloc(MB), 1, 1);
    require_growth_below(64, before, "500 stacks of 1 MB");
}

CASE(the_padding_of_aligned_blocks_is_not_resident) {
    load_a_dense_level(60000);
    long before = resident_mb();
    for (int i = 0; i < 200; i++) {
        void *block = aligned_alloc(2 * MB, 64 * KB);
        MUST(block);
        memset(block, 1, 64 * KB);
    }
    require_growth_below(40, before, "13 MB in blocks that are aligned to 2 MB");
}

CASE(sparse_zeroed_tables_are_as_cheap_in_the_second_level) {
    long before = resident_mb();
    for (int level = 0; level < 2; level++) {
        char *tables[12];
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            touch_at_random(tables[i] = calloc(40, MB), 8, 1);
        require_growth_below(64, before, "12 bytes of 12 tables");
        for (size_t i = 0; i < COUNT_OF(tables); i++) free(tables[i]);
    }
}

static long faults_while_replacing_textures(void) {
    static char *textures[48];
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (int i = 0; i < 2000; i++) {
        char **texture = &textures[(size_t)rand() % COUNT_OF(textures)];
        size_t size = 64 * KB << rand() % 7;
        size += (size_t)rand() % (size / 2);
        free(*texture);
        MUST(*texture = malloc(size));
        for (size_t at = 0; at < size; at += 4 * KB) (*texture)[at] = 1;
    }
    getrusage(RUSAGE_SELF, &after);
    return after.ru_minflt - before.ru_minflt;
}

CASE(steady_churn_of_textures_stops_faulting) {
    faults_while_replacing_textures();
    long faults = faults_while_replacing_textures();
    CHECK(faults < 12000, "the second 2,000 textures took %ld page faults", faults);
}

CASE(buffers_that_grow_in_turn_seldom_move) {
    const size_t step = 64 * KB, largest = 24 * MB;
    char *buffers[8] = {0};
    size_t moved = 0;
    for (size_t size = step; size <= largest; size += step) {
        for (size_t i = 0; i < COUNT_OF(buffers); i++) {
            uintptr_t old = (uintptr_t)buffers[i];
            MUST(buffers[i] = realloc(buffers[i], size));
            if ((uintptr_t)buffers[i] != old) moved += size - step;
            buffers[i][size - 1] = 1;
        }
    }
    CHECK(moved < 4 * COUNT_OF(buffers) * largest, "%zu MB were moved", moved / MB);
}

static sem_t finished;
static void (*work)(void);

static void *work_and_sleep(void *unused) {
    work();
    sem_post(&finished);
    for (;;) pause();
    return unused;
}

/* One at a time, so that little is ever live. */
static void start_sleepers(int count, void (*first)(void)) {
    work = first;
    while (count--) {
        start_thread(work_and_sleep, NULL);
        while (sem_wait(&finished) != 0) continue;
    }
}

static void use_and_free(size_t size, size_t count) {
    void *blocks[300];
    for (size_t i = 0; i < count; i++) blocks[i] = filled(size, 1);
    for (size_t i = 0; i < count; i++) free(blocks[i]);
}

static void use_buffers(void) {
    use_and_free(400 * KB, 16);
}

CASE(workers_that_take_turns_share_their_buffers) {
    long before = resident_mb();
    start_sleepers(64, use_buffers);
    require_growth_below(96, before, "64 workers that each used 7 MB and sleep");
}

static void use_bursts_of_every_size(void) {
    for (size_t size = 256; size <= 32 * KB; size += size / 8)
        for (int burst = 0; burst < 6; burst++)
            use_and_free(size, size < 2 * KB ? 300 : 600 * KB / size);
}

CASE(a_trim_reaches_the_bins_of_sleeping_threads) {
    long before = resident_mb();
    start_sleepers(16, use_bursts_of_every_size);
    malloc_trim(0);
    require_growth_below(17, before, "16 sleeping threads with nothing live");
}

static void do_nothing(void) {}

static void *level[400];

static void load_and_free_a_level(void) {
    for (size_t i = 0; i < COUNT_OF(level); i++) level[i] = filled(MB / 2, 1);
    for (size_t i = 0; i < COUNT_OF(level); i++) free(level[i]);
}

static void wait_for_the_level_to_go(long before, void (*meanwhile)(void)) {
    for (int i = 0; i < 1000 && resident_mb() - before >= 32; i++) {
        usleep(10000);
        meanwhile();
    }
    require_growth_below(32, before, "a level that was freed long ago");
}

CASE(a_freed_level_goes_back_while_the_game_sleeps) {
    start_sleepers(1, do_nothing);
    long before = resident_mb();
    usleep(500000); /* long enough for Sumac's own thread to go to sleep too */
    load_and_free_a_level();
    wait_for_the_level_to_go(before, do_nothing);
}

static void make_one_call(void) {
    free(filled(40, 1));
}

CASE(a_freed_level_goes_back_while_one_thread_seldom_calls) {
    long before = resident_mb();
    make_one_call();
    load_and_free_a_level();
    wait_for_the_level_to_go(before, make_one_call);
}

/* The sum of a field of smaps, over the mappings that have a flag. */
static long megabytes_in_smaps(const char *field, const char *flag) {
    char line[512];
    long total = 0, kilobytes = 0;
    FILE *smaps = fopen("/proc/self/smaps", "r");
    MUST(smaps);
    while (fgets(line, sizeof line, smaps)) {
        if (strstr(line, field) == line) kilobytes = strtol(line + strlen(field), NULL, 10);
        if (strstr(line, "VmFlags:") == line && strstr(line, flag)) total += kilobytes;
    }
    fclose(smaps);
    return total / 1024;
}

/* khugepaged would slowly fill any purged memory that is open to huge pages. */
CASE(purged_memory_is_closed_to_huge_pages) {
    static void *blocks[3000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = filled(64 * KB, 1);
    if (!megabytes_in_smaps("Size:", " hg")) skip("the kernel has no transparent huge pages");
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i % 32) free(blocks[i]);
    malloc_trim(0);
    for (int i = 0; i < 200; i++) filled(64 * KB, 1);
    long unfilled = megabytes_in_smaps("Size:", " hg") - megabytes_in_smaps("Rss:", " hg");
    CHECK(unfilled < 16, "khugepaged may fill %ld MB", unfilled);
}

CASE(locked_pages_do_not_outgrow_the_heap) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) skip("this user may not lock all memory");
    free(filled(1, 1));
    long before = resident_mb();
    for (int i = 0; i < 130; i++) CHECK(malloc(MB), "no more memory can be locked");
    require_growth_below(170, before, "130 MB of locked blocks");
}
