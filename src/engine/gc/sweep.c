#include "sweep.h"

#include "../common/worker.h"

/* Objects linked through next_to_free. */
struct dead_list {
    struct header *first, *last;
    size_t count;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct header *queued;
    size_t backlog;
    bool stopping;

    /* Only for the collector's thread. */
    struct dead_list batch;
    bool running;
    pthread_t thread;
} background = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static void free_object(struct header *header) {
    if (header->type->has_members)
        for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
            if (type->info.free_members) type->info.free_members(header + 1);
    sumac_free(header);
}

static void *run_thread(void *unused) {
    pthread_mutex_lock(&background.lock);
    while (background.queued || !background.stopping) {
        struct header *header = background.queued;
        if (!header) {
            pthread_cond_wait(&background.has_work, &background.lock);
            continue;
        }
        background.queued = NULL;
        pthread_mutex_unlock(&background.lock);
        size_t count = 0;
        for (struct header *next; header; header = next, count++) {
            next = header->next_to_free;
            free_object(header);
        }
        sumac_collect_thread();
        pthread_mutex_lock(&background.lock);
        background.backlog -= count;
    }
    pthread_mutex_unlock(&background.lock);
    return unused;
}

static void add_to_batch(struct header *header) {
    struct dead_list *batch = &background.batch;
    header->next_to_free = batch->first;
    batch->first = header;
    if (!batch->count++) batch->last = header;
}

/* If the background thread cannot start, the objects are freed at once. */
static void free_objects(struct header **headers, size_t count, bool in_background) {
    if (in_background && !background.running)
        background.running = worker_start(&background.thread, "sumac-disposal", run_thread, NULL);
    for (size_t i = 0; i < count; i++) {
        if (in_background && background.running)
            add_to_batch(headers[i]);
        else
            free_object(headers[i]);
    }
}

/* Passes the objects that free_objects has batched to the background thread. */
static void background_free_flush(void) {
    if (!background.batch.count) return;
    pthread_mutex_lock(&background.lock);
    background.batch.last->next_to_free = background.queued;
    background.queued = background.batch.first;
    background.backlog += background.batch.count;
    pthread_mutex_unlock(&background.lock);
    pthread_cond_signal(&background.has_work);
    background.batch = (struct dead_list){0};
}

size_t background_free_backlog(void) {
    pthread_mutex_lock(&background.lock);
    size_t backlog = background.backlog;
    pthread_mutex_unlock(&background.lock);
    return backlog;
}

void background_free_stop(void) {
    if (!background.running) return;
    pthread_mutex_lock(&background.lock);
    background.stopping = true;
    pthread_cond_signal(&background.has_work);
    pthread_mutex_unlock(&background.lock);
    pthread_join(background.thread, NULL);
    background.running = background.stopping = false;
}

#define STALL_WARNING_NS 10000000000u

/* One stage of destruction: a set that the sweep is emptying, and where its search has got to. */
struct stage {
    enum set set;
    size_t count;
    size_t cursor;
};

static struct stage to_begin = {.set = SET_TO_BEGIN}, to_finish = {.set = SET_TO_FINISH},
                    to_free = {.set = SET_TO_FREE};
static size_t finished;
static size_t not_ready_count; /* objects in a row whose is_ready was false */
static uint64_t stalled_since; /* 0 if not stalled; UINT64_MAX once it has been reported */

size_t sweep_queue_unmarked(void) {
    size_t count = 0;
    for (size_t word = 0, words = table_words(); word < words; word++) {
        uint64_t dead = *set_word(SET_LIVE, word) & ~*set_word(SET_MARKED, word);
        *set_word(SET_MARKED, word) = 0;
        if (!dead) continue;
        uint64_t with_steps = dead & *set_word(SET_HAS_STEPS, word);
        *set_word(SET_LIVE, word) &= ~dead;
        *set_word(SET_MAYBE_ROOT, word) &= ~dead;
        *set_word(SET_TO_BEGIN, word) |= with_steps;
        *set_word(SET_FINISHED, word) |= dead & ~with_steps;
        count += (size_t)__builtin_popcountll(dead);
        to_begin.count += (size_t)__builtin_popcountll(with_steps);
        finished += (size_t)__builtin_popcountll(dead & ~with_steps);
    }
    table.live -= count;
    return count;
}

/* The stage must not be empty. */
static size_t next_in(struct stage *stage) {
    while (!set_find(stage->set, &stage->cursor)) stage->cursor = 0;
    return stage->cursor++;
}

static void begin_one(void) {
    size_t index = next_in(&to_begin);
    set_put(SET_TO_BEGIN, index, false);
    set_put(SET_TO_FINISH, index, true);
    to_begin.count--;
    to_finish.count++;
    struct header *header = table_header(index);
    for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
        if (type->info.begin_destroy) type->info.begin_destroy(header + 1);
}

static bool is_ready(struct header *header) {
    for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
        if (type->info.is_ready && !type->info.is_ready(header + 1)) return false;
    return true;
}

static void note_stall(const struct header *header) {
    uint64_t now = monotonic_ns();
    if (!stalled_since) stalled_since = now;
    if (stalled_since > now || now - stalled_since < STALL_WARNING_NS) return;
    stalled_since = UINT64_MAX;
    fputs("sumac: for 10 seconds the collector has freed nothing, because is_ready is false for a ",
          stderr);
    print_escaped(header->type->info.name, stderr);
    fputs("; check what that object is waiting for\n", stderr);
}

static void try_to_finish_one(void) {
    size_t index = next_in(&to_finish);
    struct header *header = table_header(index);
    if (!is_ready(header)) {
        if (++not_ready_count == to_finish.count) note_stall(header);
        return;
    }
    not_ready_count = 0;
    stalled_since = 0;
    set_put(SET_TO_FINISH, index, false);
    set_put(SET_FINISHED, index, true);
    to_finish.count--;
    finished++;
    for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
        if (type->info.finish_destroy) type->info.finish_destroy(header + 1);
}

static void release_finished(void) {
    for (size_t word = 0, words = table_words(); word < words; word++) {
        *set_word(SET_TO_FREE, word) |= *set_word(SET_FINISHED, word);
        *set_word(SET_FINISHED, word) = 0;
    }
    to_free.count += finished;
    finished = 0;
}

/* Frees the objects in one word of SET_TO_FREE. It stops early after an object whose free_members
 * runs on this thread, because that callback may be slow and the budget must be checked. */
static void free_some(bool in_background) {
    size_t word = next_in(&to_free) / 64;
    uint64_t left = *set_word(SET_TO_FREE, word), taken = 0;
    for (uint64_t bits = left; bits; bits &= bits - 1)
        __builtin_prefetch(table_header(word * 64 + (size_t)__builtin_ctzll(bits)), 1);
    for (bool is_enough = false; left && !is_enough; left &= left - 1) {
        size_t index = word * 64 + (size_t)__builtin_ctzll(left);
        taken |= bit_of(index);
        is_enough = !in_background && table_header(index)->type->has_members;
    }
    *set_word(SET_TO_FREE, word) = left;
    to_free.cursor = word * 64;

    struct header *headers[64];
    size_t count = table_remove(word, taken, headers);
    to_free.count -= count;
    free_objects(headers, count, in_background);
}

bool sweep_is_done(void) {
    return !to_free.count && !to_begin.count && !to_finish.count && !finished;
}

/* Whether the only work left is for objects that are not ready. */
static bool sweep_is_stalled(void) {
    return to_finish.count && not_ready_count >= to_finish.count && !to_free.count &&
           !to_begin.count;
}

static void step(bool free_in_background) {
    if (to_free.count)
        free_some(free_in_background);
    else if (to_begin.count)
        begin_one();
    else if (to_finish.count)
        try_to_finish_one();
    else
        release_finished();
}

bool sweep_run(uint64_t budget_ns, bool free_in_background) {
    uint64_t start = monotonic_ns(), now = start, longest_step = 0;
    not_ready_count = 0;
    while (!sweep_is_done() && !sweep_is_stalled()) {
        step(free_in_background);
        if (budget_ns == SUMAC_GC_UNLIMITED) continue;
        /* Stop unless there is time for another step as long as the longest so far. */
        uint64_t before = now;
        now = monotonic_ns();
        if (now - before > longest_step) longest_step = now - before;
        if (now - start + longest_step >= budget_ns) break;
    }
    background_free_flush();
    return sweep_is_done();
}
