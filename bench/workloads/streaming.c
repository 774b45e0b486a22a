/* A frame loop at 250 Hz streams in a world, while a loader thread allocates, frees and trims.
 * A frame's time is that of getting, first touching and freeing its memory. */
#include "workload.h"

#include <malloc.h>
#include <stdatomic.h>
#include <time.h>

enum { FRAMES = 2000, FRAME_RATE = 250, TEMPORARIES = 300, MOST_BLOCKS = 1 << 20 };
#define WORLD_BYTES (500 * MB)
#define LOADER_BYTES (240 * MB)

static atomic_bool finished; /* publishes nothing */

static void sleep_until(double seconds) {
    struct timespec until = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static size_t load(void **blocks, uint64_t *random) {
    size_t count = 0;
    for (size_t loaded = 0; loaded < LOADER_BYTES; loaded += checked_size(blocks[count++]))
        blocks[count] = make_block(spread_size(random, 64 * KB, 7));
    return count;
}

static void unload(void **blocks, size_t count) {
    drop_blocks(blocks, count);
    malloc_trim(0);
}

static void *load_and_trim(void *unused) {
    void **blocks = scratch(LOADER_BYTES / (64 * KB), sizeof *blocks);
    uint64_t random = 21;
    for (; !atomic_load(&finished); sleep_until(now() + 0.25))
        unload(blocks, load(blocks, &random));

    /* Reading RSS walks the page tables and could delay a frame, so this round follows the last. */
    size_t count = load(blocks, &random);
    double loaded = (double)resident_bytes();
    unload(blocks, count);
    report("returned_share", (loaded - (double)resident_bytes()) / LOADER_BYTES);
    return unused;
}

/* By bytes, the world is about half small objects and half meshes. */
static size_t world_size(uint64_t *random) {
    return random_below(random, 400) ? game_size(random) : spread_size(random, 16 * KB, 4);
}

uint64_t run_streaming(void) {
    double *times = scratch(FRAMES, sizeof *times);
    void **world = scratch(MOST_BLOCKS * 2, sizeof *world), *temporaries[TEMPORARIES];
    uint64_t random = 20, sum = 0;
    size_t count = 0, streamed = 0;
    pthread_t loader = start_thread(load_and_trim, NULL);
    for (int frame = 0; frame < FRAMES; frame++) {
        double start = now();
        for (int i = 0; i < TEMPORARIES; i++) temporaries[i] = make_block(game_size(&random));
        while (streamed < WORLD_BYTES / FRAMES * (frame + 1)) {
            world[count] = make_block(world_size(&random));
            streamed += checked_size(world[count++]);
        }
        sum += drop_blocks(temporaries, TEMPORARIES);
        times[frame] = (now() - start) * 1e6;
        sleep_until(start + 1.0 / FRAME_RATE);
    }
    atomic_store(&finished, true);
    pthread_join(loader, NULL);
    report_frames(times, FRAMES);
    return sum + drop_blocks(world, count);
}
