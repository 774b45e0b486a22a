/* What the choice of addresses costs the game afterwards, in cache misses and in resident memory.
 * glibc passes these, except where a case says so. */
#include "case.h"

#include <sys/mman.h>

/* An L1 data cache chooses the set by the address within 4 KB, and has at least 8 ways. */
enum { LINE = 64, SETS = 64, WAYS = 8 };
enum { ARRAYS = 32, FEWEST_SETS = 8 };

static void *zeroed(size_t size) {
    return calloc(size, 1);
}

/* new[] puts the count before an array of objects that have a destructor. */
static void *with_a_count(size_t size) {
    return malloc(size + sizeof(size_t));
}

static void *aligned_for_vectors(size_t size) {
    return aligned_alloc(LINE, size);
}

static void check_spread(void *(*allocate)(size_t), const char *name, size_t size) {
    void *arrays[ARRAYS];
    int in_set[SETS] = {0}, sets = 0, most = 0;
    for (int i = 0; i < ARRAYS; i++) {
        MUST(arrays[i] = allocate(size));
        int count = ++in_set[(uintptr_t)arrays[i] / LINE % SETS];
        sets += count == 1;
        if (count > most) most = count;
    }
    CHECK(sets >= FEWEST_SETS && most <= WAYS,
          "%d arrays of %zu bytes from %s begin in %d cache sets, %d of them in one", ARRAYS, size,
          name, sets, most);
    for (int i = 0; i < ARRAYS; i++) free(arrays[i]);
}

/* The sizes are those of 2^n elements of 4 and of 12 bytes, and of a round number of elements. */
static void check_sizes(size_t smallest, size_t largest) {
    for (size_t power = smallest; power <= largest; power *= 2) {
        size_t sizes[] = {power, power / 2 * 3, power / KB * 1600};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            check_spread(malloc, "malloc", sizes[i]);
            check_spread(zeroed, "calloc", sizes[i]);
            check_spread(with_a_count, "new[]", sizes[i]);
            check_spread(aligned_for_vectors, "aligned_alloc", sizes[i]);
        }
    }
}

/* A game walks such arrays side by side: particles, audio channels, the columns of an ECS. */
CASE(equal_arrays_begin_in_different_cache_sets) {
    check_sizes(2 * KB, 64 * KB);
}

/* glibc maps each of these by itself, and so fails. */
CASE(long_equal_arrays_begin_in_different_cache_sets) {
    check_sizes(128 * KB, 4 * MB);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): what is kept lasts as long as the process */
enum { SLACK_MB = 16 };

static size_t between(size_t least, size_t most) {
    return least + (size_t)rand() % (most - least + 1);
}

static long half_as_much_again(size_t bytes) {
    return (long)(bytes / MB * 3 / 2) + SLACK_MB;
}

static long peak_mb(void) {
    return process_status("VmHWM:") / 1024;
}

/* Reading maps the kernel's page of zeros, which costs nothing but looks like use to mincore. */
static void read_a_world(size_t chunk_size) {
    long before = resident_mb();
    size_t chunks = 256 * MB / chunk_size, solid = 0;
    for (size_t i = 0; i < chunks; i++) {
        volatile char *chunk = calloc(1, chunk_size);
        MUST(chunk);
        chunk[0] = 1;
        for (size_t at = 0; at < chunk_size; at += 2 * KB) solid += chunk[at];
    }
    MUST(solid == chunks);
    long growth = resident_mb() - before;
    CHECK(growth < half_as_much_again(2 * chunks * os_page()),
          "RSS grew by %ld MB for %zu chunks of %zu KB, with one byte written in each", growth,
          chunks, chunk_size / KB);
}

CASE(zeroed_chunks_that_are_only_read_stay_cheap) {
    for (size_t size = 160 * KB; size < 8 * MB; size *= 5) run_in_child(read_a_world, size);
}

enum { PHASE_MB = 40, PHASES = 10, SMALLEST_IN_PHASE = 200 };

/* Each phase has blocks a third larger than the last one's, and 1% of them survive it. */
static void play_phases(size_t first_size) {
    static void *blocks[PHASE_MB * MB / SMALLEST_IN_PHASE];
    memset(blocks, 0, sizeof blocks);
    long before = resident_mb();
    size_t size = first_size;
    for (int phase = 0; phase < PHASES; phase++, size += size / 3) {
        size_t count = PHASE_MB * MB / size;
        for (size_t i = 0; i < count; i++) blocks[i] = filled(size, 1);
        long growth = resident_mb() - before;
        CHECK(growth < PHASE_MB * 5 / 2, "RSS grew by %ld MB in %d phases of %d MB, from %zu bytes",
              growth, phase + 1, PHASE_MB, first_size);
        for (size_t i = 0; i < count; i++)
            if (rand() % 100) free(blocks[i]);
    }
}

CASE(memory_around_survivors_serves_the_next_size) {
    for (size_t size = SMALLEST_IN_PHASE; size < 32 * KB; size *= 10)
        run_in_child(play_phases, size);
}

/* Each buffer is made for the worst case, of which up to a twelfth is used. */
static void cut_buffers_to_fit(size_t worst_case) {
    static struct {
        void *block;
        size_t size;
    } kept[2048];
    size_t count = 768 * MB / worst_case, live = 0;
    MUST(count <= COUNT_OF(kept));
    long before = resident_mb();
    for (size_t turn = 0; turn < 6 * count; turn++) {
        size_t i = between(0, count - 1), used = between(100, worst_case / 12);
        free(kept[i].block);
        void *buffer = malloc(between(worst_case / 4, worst_case));
        MUST(buffer && (kept[i].block = realloc(memset(buffer, 1, used), used)));
        live += used - kept[i].size;
        kept[i].size = used;
    }
    long growth = resident_mb() - before;
    CHECK(growth <= half_as_much_again(live),
          "RSS grew by %ld MB for %zu MB, cut from buffers of up to %zu KB", growth, live / MB,
          worst_case / KB);
}

CASE(buffers_that_are_cut_to_fit_cost_what_is_kept) {
    for (size_t size = 512 * KB; size <= 8 * MB; size *= 4) run_in_child(cut_buffers_to_fit, size);
}

static pthread_barrier_t all_idle;

static void *use_temporaries_and_sleep(void *unused) {
    for (size_t size = 8; size <= 48 * KB; size += size / 8) free(filled(size, 1));
    pthread_barrier_wait(&all_idle);
    for (;;) pause();
    return unused;
}

CASE(idle_threads_keep_little_after_a_wait_and_a_trim) {
    enum { THREADS = 1000, MOST_MB = 128 };
    pthread_attr_t attributes;
    MUST(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 128 * KB));
    MUST(pthread_barrier_init(&all_idle, NULL, THREADS + 1) == 0);
    long before = resident_mb();
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&(pthread_t){0}, &attributes, use_temporaries_and_sleep, NULL) == 0);
    pthread_barrier_wait(&all_idle);
    usleep(400000); /* four of the test's purge delays */
    malloc_trim(0);
    long growth = resident_mb() - before;
    CHECK(growth < MOST_MB, "RSS grew by %ld MB for %d threads with nothing live", growth, THREADS);
}

/* Locking faults in all that is mapped, so it shows the room that the heap has set aside. */
static void lock_what_is_loaded(size_t loaded, long before) {
    if (mlockall(MCL_CURRENT) != 0) skip("this user may not lock all memory");
    long growth = resident_mb() - before;
    CHECK(growth < half_as_much_again(loaded), "RSS grew by %ld MB for %zu MB that were loaded",
          growth, loaded / MB);
}

static void load_one_block_and_lock(size_t size) {
    long before = resident_mb();
    filled(size, 1);
    lock_what_is_loaded(size, before);
}

static void load_small_blocks_and_lock(size_t total) {
    long before = resident_mb();
    for (size_t loaded = 0, size; loaded < total; loaded += size)
        filled(size = between(16, 4 * KB), 1);
    lock_what_is_loaded(total, before);
}

CASE(locking_after_loading_one_block_locks_little_more) {
    run_in_child(load_one_block_and_lock, 60 * MB);
    run_in_child(load_one_block_and_lock, 200 * MB);
}

/* How much room is left depends on where loading stops. */
CASE(locking_after_loading_small_blocks_locks_little_more) {
    for (size_t total = 64 * MB; total < 200 * MB; total += total / 4)
        run_in_child(load_small_blocks_and_lock, total);
}

/* What is made from each buffer is kept, and may lie where the next buffer would have grown. */
static void use_ever_larger_buffers(size_t size_of_result) {
    long before = resident_mb();
    size_t size = 150 * MB;
    for (int i = 0; i < 4; i++) {
        void *buffer = filled(size += size / 32, 1);
        if (size_of_result) filled(size_of_result, 1);
        free(buffer);
    }
    long growth = peak_mb() - before;
    CHECK(growth < half_as_much_again(size), "RSS grew by %ld MB for one buffer of up to %zu MB",
          growth, size / MB);
}

CASE(ever_larger_buffers_cost_one_at_a_time) {
    run_in_child(use_ever_larger_buffers, 0);
    run_in_child(use_ever_larger_buffers, MB);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
