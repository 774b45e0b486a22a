/* Several threads, and blocks that pass between them. */
#include "workload.h"

#include <sched.h>
#include <stdatomic.h>

/* Two lines, because some processors fetch lines in pairs. */
#define APART _Alignas(2 * CACHE_LINE)

enum { MOST_THREADS = 64 };

struct worker {
    APART uint64_t random;
    uint64_t sum;
    void **slots;
    unsigned steps;
};

static uint64_t run_workers(struct worker *workers, unsigned count, void *(*work)(void *)) {
    pthread_t threads[MOST_THREADS];
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++) threads[i] = start_thread(work, &workers[i]);
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += workers[i].sum;
    }
    return sum;
}

enum { QUEUE_LENGTH = 4096, BATCH = 128, BATCHES = 16000 };

static struct {
    APART atomic_uint pushed; /* released by the producer, acquired by the consumer */
    APART atomic_uint popped; /* and the other way round */
    APART void *jobs[QUEUE_LENGTH];
} queue;

static void *consume_jobs(void *result) {
    uint64_t sum = 0;
    for (unsigned at = 0; at < BATCHES * BATCH; at += BATCH) {
        while (atomic_load_explicit(&queue.pushed, memory_order_acquire) == at) sched_yield();
        for (unsigned i = 0; i < BATCH; i++) sum += drop_block(queue.jobs[at % QUEUE_LENGTH + i]);
        atomic_store_explicit(&queue.popped, at + BATCH, memory_order_release);
    }
    *(uint64_t *)result = sum;
    return NULL;
}

/* One thread makes every block and another frees it. */
uint64_t run_jobs(void) {
    uint64_t random = 8, sum = 0;
    pthread_t consumer = start_thread(consume_jobs, &sum);
    for (unsigned at = 0; at < BATCHES * BATCH; at += BATCH) {
        while (at - atomic_load_explicit(&queue.popped, memory_order_acquire) == QUEUE_LENGTH)
            sched_yield();
        for (unsigned i = 0; i < BATCH; i++)
            queue.jobs[at % QUEUE_LENGTH + i] = make_block(game_size(&random));
        atomic_store_explicit(&queue.pushed, at + BATCH, memory_order_release);
    }
    pthread_join(consumer, NULL);
    return sum;
}

enum { INHERITED = 2000 };

static void *churn_inherited(void *argument) {
    struct worker *worker = argument;
    uint64_t random = worker->random, sum = 0;
    for (unsigned step = 0; step < worker->steps; step++) {
        void **slot = &worker->slots[random_below(&random, INHERITED)];
        sum += replace_block(slot, game_size(&random));
    }
    worker->random = random;
    worker->sum = sum;
    return NULL;
}

/* Each pair of threads works on the blocks that earlier pairs left. */
uint64_t run_short_threads(void) {
    enum { LANES = 2, GENERATIONS = 600 };
    struct worker lanes[LANES];
    uint64_t sum = 0;
    for (unsigned i = 0; i < LANES; i++)
        lanes[i] = (struct worker){
            .random = 9 + i, .slots = scratch(INHERITED, sizeof(void *)), .steps = 2500};
    for (int i = 0; i < GENERATIONS; i++) sum += run_workers(lanes, LANES, churn_inherited);
    for (unsigned i = 0; i < LANES; i++) sum += drop_blocks(lanes[i].slots, INHERITED);
    return sum;
}

enum { OWN_BLOCKS = 2000, MAILBOXES = 1024, POST_EVERY = 20 };

static void *_Atomic mailboxes[MAILBOXES]; /* each exchange pairs with the one before it */
static pthread_barrier_t all_churned;      /* so that the peak RSS is of every thread at once */

static void *churn_and_post(void *argument) {
    struct worker *worker = argument;
    uint64_t random = worker->random, sum = 0;
    for (unsigned step = 0; step < worker->steps; step++) {
        void **slot = &worker->slots[random_below(&random, OWN_BLOCKS)];
        if (step % POST_EVERY == 0)
            *slot = atomic_exchange(&mailboxes[random_below(&random, MAILBOXES)], *slot);
        sum += replace_block(slot, game_size(&random));
    }
    pthread_barrier_wait(&all_churned);
    worker->sum = sum + drop_blocks(worker->slots, OWN_BLOCKS);
    return NULL;
}

/* The same work, shared among any number of threads. One free in twenty is of a posted block. */
uint64_t run_threads(void) {
    enum { STEPS = 8000000 };
    unsigned count = count_argument(MOST_THREADS);
    struct worker workers[MOST_THREADS];
    for (unsigned i = 0; i < count; i++)
        workers[i] = (struct worker){.random = 100 + i,
                                     .slots = scratch(OWN_BLOCKS, sizeof(void *)),
                                     .steps = STEPS / count};
    pthread_barrier_init(&all_churned, NULL, count);
    uint64_t sum = run_workers(workers, count, churn_and_post);
    for (unsigned i = 0; i < MAILBOXES; i++) sum += drop_block(mailboxes[i]);
    return sum;
}

enum { MESHES = 100 };

static void *stream_meshes(void *argument) {
    struct worker *worker = argument;
    for (unsigned step = 0; step < worker->steps; step++) {
        void **slot = &worker->slots[random_below(&worker->random, MESHES)];
        worker->sum += replace_block(slot, spread_size(&worker->random, 32 * KB, 4));
    }
    worker->sum += drop_blocks(worker->slots, MESHES);
    return NULL;
}

/* Two loaders at once replace meshes of 32 to 512 KB. */
uint64_t run_meshes(void) {
    enum { THREADS = 2 };
    struct worker workers[THREADS];
    for (unsigned i = 0; i < THREADS; i++)
        workers[i] = (struct worker){
            .random = 15 + i, .slots = scratch(MESHES, sizeof(void *)), .steps = 50000};
    return run_workers(workers, THREADS, stream_meshes);
}

enum { COUNTERS = 8, COUNTER_SIZE = 16, INCREMENTS = 16 };

static void *count_in_small_blocks(void *argument) {
    struct worker *worker = argument;
    uint64_t sum = 0;
    for (unsigned step = 0; step < worker->steps; step++) {
        void **slot = &worker->slots[step % COUNTERS];
        sum += replace_block(slot, COUNTER_SIZE);
        volatile uint32_t *counter = (uint32_t *)((struct stamp *)*slot + 1);
        for (uint32_t i = 0; i < INCREMENTS; i++) *counter = i;
    }
    worker->sum = sum + drop_blocks(worker->slots, COUNTERS);
    return NULL;
}

/* Threads are handed neighbouring blocks. An allocator that lets each reuse those it frees leaves
 * them writing to the same cache lines for good. */
uint64_t run_false_sharing(void) {
    enum { THREADS = 2 };
    struct worker workers[THREADS];
    for (unsigned i = 0; i < THREADS; i++)
        workers[i] = (struct worker){.slots = scratch(COUNTERS, sizeof(void *)), .steps = 5000000};
    for (unsigned i = 0; i < THREADS * COUNTERS; i++)
        workers[i % THREADS].slots[i / THREADS] = make_block(COUNTER_SIZE);
    return run_workers(workers, THREADS, count_in_small_blocks);
}

static pthread_barrier_t all_idle;

static void *allocate_and_wait(void *argument) {
    enum { BLOCKS = 16, KEPT = 4 };
    struct worker *worker = argument;
    void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) blocks[i] = make_block(game_size(&worker->random));
    worker->sum = drop_blocks(blocks + KEPT, BLOCKS - KEPT);
    pthread_barrier_wait(&all_idle);
    pthread_barrier_wait(&all_idle);
    worker->sum += drop_blocks(blocks, KEPT);
    return NULL;
}

/* Each thread makes a few blocks, keeps four and sleeps. */
uint64_t run_idle_threads(void) {
    enum { THREADS = 1000 };
    static pthread_t threads[THREADS];
    static struct worker workers[THREADS];
    uint64_t sum = 0;
    pthread_barrier_init(&all_idle, NULL, THREADS + 1);
    for (unsigned i = 0; i < THREADS; i++) {
        workers[i].random = next_random(&sum);
        threads[i] = start_thread(allocate_and_wait, &workers[i]);
    }
    pthread_barrier_wait(&all_idle);
    pthread_barrier_wait(&all_idle);
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        sum += workers[i].sum;
    }
    return sum;
}
