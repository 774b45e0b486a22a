/* The calls that tune, trim and describe the heap. */
#include "case.h"

#include <stdio.h>
#include <sys/mman.h>

enum { LEVEL_BLOCKS = 100000, BLOCK_SIZE = 1000, LEVEL_MB = LEVEL_BLOCKS * BLOCK_SIZE >> 20 };

static void *level[LEVEL_BLOCKS];
static pthread_barrier_t barrier;

static long in_use_mb(void) {
    struct mallinfo2 info = mallinfo2();
    return (long)((info.uordblks + info.hblkhd) / MB);
}

static void *load_then_idle(void *unused) {
    for (int i = 0; i < LEVEL_BLOCKS; i++) level[i] = filled(BLOCK_SIZE, 1);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

CASE(trim_returns_what_an_idle_thread_loaded) {
    long resident = resident_mb(), in_use = in_use_mb();
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t loader = start_thread(load_then_idle, NULL);
    pthread_barrier_wait(&barrier);
    long loaded = in_use_mb() - in_use;
    CHECK(loaded >= LEVEL_MB - 1 && loaded < LEVEL_MB * 3 / 2, "mallinfo2 saw %ld MB", loaded);

    for (int i = 0; i < LEVEL_BLOCKS - 1; i++) free(level[i]);
    MUST(malloc_trim(0) == 1);
    CHECK(resident_mb() - resident < 24, "%ld MB is still resident", resident_mb() - resident);
    CHECK(in_use_mb() - in_use < 16, "mallinfo2 still sees %ld MB", in_use_mb() - in_use);
    MUST(holds(level[LEVEL_BLOCKS - 1], BLOCK_SIZE, 1));
    pthread_barrier_wait(&barrier);
    pthread_join(loader, NULL);
}

CASE(statistics_can_be_taken_while_threads_allocate) {
    start_churn();
    for (int i = 0; i < 30; i++) {
        struct mallinfo2 info = mallinfo2();
        MUST(info.uordblks <= info.arena && info.fordblks <= info.arena);
        malloc_trim(i % 2 ? MB : 0);
        exercise_heap();
    }
    stop_churn();
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CASE(old_mallinfo_follows_a_large_block) {
    struct mallinfo before = mallinfo();
    void *block = malloc(20 * MB);
    struct mallinfo after = mallinfo();
    size_t growth = after.uordblks + after.hblkhd - before.uordblks - before.hblkhd;
    CHECK(growth >= 20 * MB && growth < 23 * MB, "mallinfo saw %zu bytes", growth);
    free(block);
}

/* Writing to a memory stream allocates. */
CASE(malloc_info_writes_xml) {
    char *xml = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&xml, &length);
    MUST(stream && malloc_info(1, stream) != 0 && malloc_info(0, stream) == 0);
    MUST(fclose(stream) == 0);
    MUST(strstr(xml, "<malloc version=\"1\">") == xml && strstr(xml, "</malloc>\n"));
    free(xml);
}

CASE(malloc_stats_writes_to_standard_error) {
    char text[2048] = "";
    int capture = memfd_create("stderr", 0), original = dup(STDERR_FILENO);
    MUST(dup2(capture, STDERR_FILENO) >= 0);
    malloc_stats();
    MUST(dup2(original, STDERR_FILENO) >= 0 && pread(capture, text, sizeof text - 1, 0) > 0);
    CHECK(strstr(text, "system bytes") && strstr(text, "in use bytes"), "it wrote: %s", text);
}

CASE(mallopt_accepts_what_games_set) {
    MUST(mallopt(M_TRIM_THRESHOLD, -1) == 1);
    MUST(mallopt(M_MMAP_THRESHOLD, 128 * KB) == 1);
    MUST(mallopt(M_MMAP_MAX, 0) == 1);
    MUST(mallopt(M_TOP_PAD, MB) == 1);
    MUST(mallopt(M_ARENA_MAX, 1) == 1);
    MUST(mallopt(M_MXFAST, 0) == 1);
    exercise_heap();
}

static void *print_while_cancelled(void *returned) {
    pthread_cancel(pthread_self());
    malloc_stats();
    *(bool *)returned = true;
    return NULL;
}

CASE(malloc_stats_is_no_point_of_cancellation) {
    bool returned = false;
    int errors = dup(STDERR_FILENO);
    MUST(freopen("/dev/null", "w", stderr) && setvbuf(stderr, NULL, _IONBF, 0) == 0);
    run_in_thread(print_while_cancelled, &returned);
    dup2(errors, STDERR_FILENO);
    MUST(returned);
}
