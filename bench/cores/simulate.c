/* Runs one workload on the preloaded allocator, with a thread for each simulated core, and prints
 * the counts. This file is not instrumented, so its own tables move no lines. */
#include "runtime.h"
#include "workloads/workload.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Threads work together at the start of each frame, as a job system's do, and then sleep. The 2.5
 * seconds are long enough for allocators to purge by age. */
enum { FRAME_NS = 16666667, FRAMES = 150, WARM_UP_FRAMES = 30 };

/* After each call the game works for up to this long, and for 1 ns for each byte of a new block. */
enum { MOST_WORK_NS = 100 };

enum {
    SMALL_SLOTS = 512, /* live blocks for each thread */
    LARGE_SLOTS = 12,
    LARGE_ONE_IN = 128, /* of the blocks that are loaded */
};

struct worker {
    unsigned index;
    uint64_t random;
    uint64_t steps; /* finished so far */
    void *slots[SMALL_SLOTS];
};

struct workload {
    const char *name;
    void (*step)(struct worker *);
    unsigned steps_per_frame, frames, warm_up_frames;
};

static const struct workload *workload;
static struct worker workers[MOST_CORES];
static unsigned worker_count, finished_count, scale;
static uint64_t first_frame_ns, calls;

/* The bands are those of the benchmark's other workloads. */
static size_t small_size(struct worker *worker) {
    unsigned rank = random_below(&worker->random, 1000);
    if (rank < 620) return 8 + 8 * random_below(&worker->random, 8);
    if (rank < 880) return spread_size(&worker->random, 64, 2);
    if (rank < 975) return spread_size(&worker->random, 256, 2);
    if (rank < 997) return spread_size(&worker->random, KB, 2);
    return spread_size(&worker->random, 4 * KB, 3);
}

static size_t large_size(struct worker *worker) {
    return spread_size(&worker->random, 32 * KB, 6);
}

static void work(struct worker *worker, size_t bytes) {
    spend_and_yield(1 + random_below(&worker->random, MOST_WORK_NS) + bytes);
}

/* The writes are real too, since an allocator may ask the kernel which OS pages were touched. */
static void *allocate(struct worker *worker, size_t size) {
    char *block = malloc(size);
    if (!block) runtime_fail("the allocator is out of memory");
    calls++;
    for (size_t at = 0; at < size; at += at < DENSE_BYTES ? CACHE_LINE : TOUCH_STEP) {
        block[at] = 1;
        block_write(block + at);
    }
    block[size - 1] = 1;
    block_write(block + size - 1);
    work(worker, size);
    return block;
}

static void release(struct worker *worker, void *block) {
    if (!block) return;
    block_read(block);
    free(block);
    calls++;
    work(worker, 0);
}

static void replace(struct worker *worker, void **slot, size_t size) {
    void *block = allocate(worker, size), *old = *slot;
    *slot = block;
    release(worker, old);
}

static void **random_slot(struct worker *worker, struct worker *owner, unsigned slots) {
    return &owner->slots[random_below(&worker->random, slots)];
}

static void churn_small(struct worker *worker) {
    void **slot = random_slot(worker, worker, SMALL_SLOTS);
    replace(worker, slot, small_size(worker));
}

static void churn_large(struct worker *worker) {
    void **slot = random_slot(worker, worker, LARGE_SLOTS);
    replace(worker, slot, large_size(worker));
}

static void load(struct worker *worker) {
    bool is_large = worker->steps % LARGE_ONE_IN == LARGE_ONE_IN - 1;
    worker->slots[0] = allocate(worker, is_large ? large_size(worker) : small_size(worker));
}

/* The producer's slots are a ring, and the consumer keeps half of the ring behind. */
static void hand_over(struct worker *worker) {
    struct worker *producer = &workers[worker->index & ~1u];
    if (worker == producer) {
        void **slot = &producer->slots[worker->steps % SMALL_SLOTS];
        while (*slot) work(worker, KB);
        *slot = allocate(worker, small_size(worker));
    } else if (worker->steps >= SMALL_SLOTS / 2) {
        void **slot = &producer->slots[(worker->steps - SMALL_SLOTS / 2) % SMALL_SLOTS];
        while (!*slot) work(worker, KB);
        release(worker, *slot);
        *slot = NULL;
        spend(small_size(worker)); /* as long as the producer takes to fill a block */
    }
}

/* The table is all the workers' slots together. */
static void share(struct worker *worker) {
    struct worker *owner = &workers[random_below(&worker->random, worker_count)];
    void **slot = random_slot(worker, owner, SMALL_SLOTS);
    replace(worker, slot, small_size(worker));
}

static const struct workload workloads[] = {
    {"small", churn_small, 40, FRAMES, WARM_UP_FRAMES},
    {"loading", load, 32 * LARGE_ONE_IN, 1, 0},
    {"large", churn_large, 4, FRAMES, WARM_UP_FRAMES},
    {"pairs", hand_over, 80, FRAMES, WARM_UP_FRAMES},
    {"table", share, 40, FRAMES, WARM_UP_FRAMES},
};

static void start_counting(void) {
    static bool started;
    if (started) return;
    started = true;
    calls = 0;
    reset_counts();
}

static void print_and_exit(void) {
    printf("calls %" PRIu64 "\n", calls);
    print_counts();
    _Exit(fflush(stdout) != 0);
}

/* No thread ends, so that the counts are of steady work and not of tearing heaps down. */
static void *run_worker(void *argument) {
    struct worker *worker = argument;
    for (unsigned frame = 0; frame < workload->frames; frame++) {
        sleep_until(first_frame_ns + (uint64_t)frame * FRAME_NS, NULL);
        if (frame == workload->warm_up_frames) start_counting();
        for (unsigned i = 0; i < workload->steps_per_frame * scale; i++, worker->steps++)
            workload->step(worker);
    }
    if (++finished_count == worker_count) print_and_exit();
    sleep_until(NEVER, NULL);
    return NULL;
}

/* The loader only warns about a library that it cannot preload. */
static void require_preloaded_malloc(void) {
    Dl_info info;
    const char *preload = getenv("LD_PRELOAD");
    if (!preload || !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info) ||
        strcmp(info.dli_fname, preload) != 0)
        runtime_fail("the library was not loaded, or does not define malloc");
}

int main(int argc, char **argv) {
    static char output[4096]; /* or printf would allocate, and change the counts that it prints */
    setvbuf(stdout, output, _IOFBF, sizeof output);
    for (size_t i = 0; argc == 3 && i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(argv[1], workloads[i].name) == 0) workload = &workloads[i];
    if (!workload) runtime_fail("usage: simulate WORKLOAD SCALE");
    require_preloaded_malloc();
    scale = strtoul(argv[2], NULL, 10);
    worker_count = core_count();
    if (workload->step == hand_over && worker_count % 2)
        runtime_fail("pairs need an even number of threads");

    first_frame_ns = simulated_now() + FRAME_NS;
    uint64_t random = simulation_seed();
    for (unsigned i = 0; i < worker_count; i++) {
        workers[i].index = i;
        workers[i].random = next_random(&random);
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_worker, &workers[i]) != 0)
            runtime_fail("a thread cannot be created");
    }
    sleep_until(NEVER, NULL);
}
