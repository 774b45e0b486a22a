/* Autorelease pools. All of a thread's pools share one list of batches, newest first, so opening a
 * pool allocates nothing. A drain unlinks its batches before it releases anything, so destructors
 * may use pools freely. Only a thread itself touches its pools, so there is no lock. */
#include "../common/frame_stages.h"
#include "history.h"

/* A batch is 256 words in all. Up to MOST_SPARE_BATCHES empty ones are kept, so that an ordinary
 * frame allocates none, while one huge frame does not keep its memory for good. */
enum { BATCH_CAPACITY = 253, MOST_SPARE_BATCHES = 16 };

struct batch {
    struct batch *next;
    size_t depth; /* the depth of its pool, where 0 is the outermost */
    size_t count;
    sumac_ref *refs[BATCH_CAPACITY];
};

static __thread struct {
    struct batch *newest;
    struct batch *spare;
    size_t spare_count;
    size_t depth;
    bool will_clean_up;
} pools;

static pthread_key_t exit_key;
static bool has_exit_key;

static void recycle(struct batch *batch) {
    if (pools.spare_count == MOST_SPARE_BATCHES) {
        sumac_free(batch);
        return;
    }
    batch->next = pools.spare;
    pools.spare = batch;
    pools.spare_count++;
}

static void release_pooled(sumac_ref *ref, const void *caller) {
    if (!refs_are_checked())
        sumac_release(ref);
    else if (history_apply(ref, REF_POOL_RELEASE, caller) == REF_DIED)
        sumac_ref_die(ref);
}

/* Drains the pools at depths from `outer` to `inner`. */
static void drain(size_t outer, size_t inner, const void *caller) {
    struct batch **link = &pools.newest, *oldest = NULL, *batch;
    while (*link && (*link)->depth > inner) link = &(*link)->next;
    while ((batch = *link) && batch->depth >= outer) {
        *link = batch->next;
        batch->next = oldest;
        oldest = batch;
    }
    while ((batch = oldest)) {
        oldest = batch->next;
        for (size_t i = 0; i < batch->count; i++) release_pooled(batch->refs[i], caller);
        recycle(batch);
    }
}

static void drain_outermost(void) {
    drain(0, 0, NULL);
}

static void clean_up(void *unused) {
    (void)unused;
    pools.depth = 0;
    while (pools.newest) drain(0, SIZE_MAX, NULL);
    for (struct batch *batch; (batch = pools.spare); sumac_free(batch)) pools.spare = batch->next;
    pools.spare_count = 0;
    pools.will_clean_up = false;
}

static void start_pools(void) {
    has_exit_key = pthread_key_create(&exit_key, clean_up) == 0;
    frame_stage_set(FRAME_STAGE_POOLS, drain_outermost);
}

static void register_clean_up(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_pools);
    sumac_begin_internal();
    pools.will_clean_up = has_exit_key && pthread_setspecific(exit_key, &pools) == 0;
    sumac_end_internal();
}

static bool add_batch(void) {
    if (!pools.will_clean_up) register_clean_up();
    struct batch *batch = pools.spare;
    if (batch) {
        pools.spare = batch->next;
        pools.spare_count--;
    } else if (!(batch = bookkeeping_alloc(1, sizeof *batch))) {
        return false;
    }
    batch->next = pools.newest;
    batch->depth = pools.depth;
    batch->count = 0;
    pools.newest = batch;
    return true;
}

static bool has_room(const struct batch *batch) {
    return batch && batch->depth == pools.depth && batch->count < BATCH_CAPACITY;
}

bool sumac_autorelease(sumac_ref *ref) {
    if (!ref) return true;
    if (!has_room(pools.newest) && !add_batch()) {
        fputs("sumac: sumac_autorelease: out of memory; the caller still owns the count\n", stderr);
        return false;
    }
    if (!refs_are_checked() || history_apply(ref, REF_AUTORELEASE, SUMAC_CALLER) != REF_REFUSED)
        pools.newest->refs[pools.newest->count++] = ref;
    return true;
}

sumac_pool sumac_pool_push(void) {
    return (sumac_pool){++pools.depth};
}

void sumac_pool_pop(sumac_pool pool) {
    if (!pool.sumac_depth || pool.sumac_depth > pools.depth) {
        MISUSE(
            "sumac_pool_pop: this pool is not open; pop each once, on the thread that pushed it");
        return;
    }
    pools.depth = pool.sumac_depth - 1;
    drain(pool.sumac_depth, SIZE_MAX, SUMAC_CALLER);
}

void sumac_pool_drain(void) {
    drain(pools.depth, pools.depth, SUMAC_CALLER);
}
