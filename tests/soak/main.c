/* soak PLUGIN THREADS CALLS [switch]: runs until the calls are made and every task was done a few
 * times. With the last word, it keeps changing the level of tracking. */
#include "config/options.h"
#include "kit/other_thread.h"
#include "kit/random.h"
#include "kit/require.h"
#include "os/threads/background_thread.h"
#include "soak.h"

#include <inttypes.h>
#include <string.h>
#include <sumac/sumac.h>
#include <unistd.h>

enum { WORKERS_MAX = 256, TASK_TIMES_LEAST = 2, BATCH_CALLS = 1000, BATCHES_IN_A_LIFE_MAX = 200 };

/* Relaxed, so that counting hides no race from TSan. */
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define ADD(variable, amount) atomic_fetch_add_explicit(&(variable), amount, memory_order_relaxed)
static _Atomic uint64_t calls_made, lives;
static uint64_t calls_wanted;

static bool applies(const struct task *task) {
    return !task->needs_tracking || switches_levels || sumac_is_tracking();
}

static bool is_over(void) {
    if (LOAD(calls_made) < calls_wanted) return false;
    for (struct task *task = tasks; task < tasks + TASK_COUNT; task++)
        if (applies(task) &&
            LOAD(task->times) <
                (switches_levels ? task->times_when_switching : 0) + TASK_TIMES_LEAST)
            return false;
    return true;
}

static void live_one_life(void *context) {
    struct worker *worker = context;
    uint32_t longest = BATCHES_IN_A_LIFE_MAX >> random_below(&worker->random, 8);
    for (uint32_t left = random_below(&worker->random, longest) + 1; left && !is_over(); left--) {
        worker_churn(worker, BATCH_CALLS);
        ADD(calls_made, BATCH_CALLS);
        /* Only the tasks are missing now, and they need the processor. */
        if (LOAD(calls_made) > calls_wanted) usleep(50000);
    }
    ADD(lives, 1);
}

static void *work(void *worker) {
    while (!is_over()) on_new_thread(live_one_life, worker);
    worker_clear(worker);
    return NULL;
}

static void *repeat(void *context) {
    struct task *task = context;
    for (; applies(task) && !is_over(); usleep(task->pause_ms * 1000)) {
        task->run();
        ADD(task->times, 1);
    }
    return NULL;
}

static void report(size_t workers) {
    struct sumac_heap_stats stats;
    sumac_trim();
    sumac_get_heap_stats(&stats, sizeof stats);
    /* What is left is libc's, such as the TLS tables of cached stacks. */
    REQUIRE(stats.in_use < 256 * KB, "%zu bytes were lost", stats.in_use);
    struct sumac_tag_stats tag;
    sumac_get_tag_stats(sumac_tag_named("soak"), &tag, sizeof tag);
    REQUIRE(tag.peak_bytes && !tag.live_bytes, "the tag has %" PRIu64 " bytes left",
            tag.live_bytes);
    printf("tracking %s: %" PRIu64 " calls on %zu threads at a time, %" PRIu64 " in all;",
           switches_levels       ? "switched"
           : sumac_is_tracking() ? "on"
                                 : "off",
           LOAD(calls_made), workers, LOAD(lives));
    for (struct task *task = tasks; task < tasks + TASK_COUNT; task++)
        if (applies(task)) printf(" %u %s,", LOAD(task->times), task->name);
    printf(" at most %zu MB in spans\n", stats.peak_in_spans / MB);
}

int main(int count, char **arguments) {
    size_t workers = count == 4 || count == 5 ? strtoul(arguments[2], NULL, 10) : 0;
    if (!workers || workers > WORKERS_MAX) {
        fprintf(stderr, "usage: soak PLUGIN THREADS CALLS [switch], with up to %d threads\n",
                WORKERS_MAX);
        return 2;
    }
    plugin_path = arguments[1];
    switches_levels = count == 5;
    /* A snapshot needs tracking to have begun. */
    if (switches_levels) sumac_set_tracking(SUMAC_TRACK_SAMPLE);
    calls_wanted = strtoull(arguments[3], NULL, 10);
    const char *asked = getenv("SUMAC_OPTIONS");
    REQUIRE(sumac_is_tracking() || !asked || !strstr(asked, "track=1"), "tracking is off");

    static struct worker states[WORKERS_MAX];
    pthread_t threads[WORKERS_MAX + TASK_COUNT];
    for (size_t i = 0; i < TASK_COUNT + workers; i++) {
        struct worker *worker = i < TASK_COUNT ? NULL : &states[i - TASK_COUNT];
        if (worker) worker->random = scramble(i);
        int error = worker ? pthread_create(&threads[i], NULL, work, worker)
                           : pthread_create(&threads[i], NULL, repeat, &tasks[i]);
        REQUIRE(!error, "cannot start a thread");
    }
    REQUIRE(background_is_running() == options.background,
            "the background thread is not as the options ask");
    for (size_t i = 0; i < TASK_COUNT + workers; i++) pthread_join(threads[i], NULL);
    market_clear();
    levels_end();
    require_sound_heap();
    report(workers);
    return 0;
}
