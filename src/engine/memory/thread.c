#include "thread.h"

#include "chunk.h"
#include "heap.h"

#include <inttypes.h>
#include <pthread.h>

/* A cache line on each side keeps other threads' writes away from the cursors. */
struct padded_thread {
    char before[CACHE_LINE];
    struct thread thread;
    char after[CACHE_LINE];
};

const struct thread thread_empty = {
    .stack.kind = {.name = "stack", .per_thread = true},
    .temp.kind = {.name = "temp", .per_thread = true},
    .temp_cursor = CURSOR_CLOSED,
};
__thread struct sumac_cursor sumac_stack_cursor = CURSOR_CLOSED;
__thread struct sumac_cursor *sumac_frame_cursor = (struct sumac_cursor *)&thread_empty;

static pthread_key_t exit_key;
static bool has_exit_key; /* without the key, only sumac_thread_quit cleans up */

struct report_context {
    const char *when;
    const void *caller;
};

static bool report_if_temp(const struct sumac_block *block, void *context) {
    const struct report_context *report = context;
    if (block->flags & SUMAC_BLOCK_REGISTERED &&
        arena_holds(&thread_if_any()->temp, block->address, 1))
        CHECKS_REPORT(report->caller, block->site, SUMAC_NO_SITE,
                      "temp block %p of %" PRIu64 " bytes is still alive %s; free it within its "
                      "scope, or use the heap slot",
                      block->address, block->size, report->when);
    return true;
}

void thread_report_live_temp(const char *when, const void *caller) {
    struct thread *thread = thread_if_any();
    if (!thread || !mode_is_tracking()) return;
    struct sumac_allocator_stats stats;
    arena_get_stats(&thread->temp, &stats);
    /* Finding the blocks visits the whole heap, so it is not done again while the same number of
     * bytes stays alive. */
    if (stats.in_use && stats.in_use != thread->temp_reported)
        sumac_visit_live_allocs(report_if_temp, &(struct report_context){when, caller});
    thread->temp_reported = stats.in_use;
}

static void quit(const void *caller) {
    struct thread *thread = thread_if_any();
    if (!thread) return;
    thread_report_live_temp("when its thread quits", caller);
    stack_log_release(&thread->log, 0, NULL);
    internal_free(thread->log.entries);
    arena_destroy(&thread->stack);
    arena_destroy(&thread->temp);
    frame_pool_remove_tlabs(&thread->tlabs);
    sumac_frame_cursor = (struct sumac_cursor *)&thread_empty;
    internal_free((char *)thread - offsetof(struct padded_thread, thread));
}

/* The destructor of exit_key. In the first round it only sets the key again, so that it runs in the
 * next round, after the game's own destructors, which may still use the engine. `round` is
 * &exit_key the first time. */
static void at_thread_exit(void *round) {
    if (round == &exit_key && pthread_setspecific(exit_key, &has_exit_key) == 0) return;
    quit(NULL);
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

static void register_exit_handler(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    sumac_begin_internal();
    if (has_exit_key) pthread_setspecific(exit_key, &exit_key);
    sumac_end_internal();
}

struct thread *thread_create(void) {
    struct padded_thread *padded = internal_alloc(sizeof *padded);
    if (!padded || thread_if_any()) { /* the low-memory callback may have made the state */
        internal_free(padded);
        return thread_if_any();
    }
    struct thread *thread = &padded->thread;
    *thread = (struct thread){
        .temp_cursor = CURSOR_CLOSED,
        .stack =
            arena_make("stack", mode_is_checking() ? &thread->logged_cursor : &sumac_stack_cursor,
                       &first_sizes.stack),
        .temp = arena_make("temp",
                           mode_is_checking() ? &thread->checked_temp_cursor : &thread->temp_cursor,
                           &first_sizes.temp),
        .log = {.arena = &thread->stack},
    };
    thread->temp.reuses_holes = true;
    sumac_frame_cursor = thread->tlabs.cursors;
    register_exit_handler();
    return thread;
}

void thread_collect(void) {
    struct thread *thread = thread_if_any();
    if (!thread) return;
    arena_collect(&thread->stack);
    arena_collect(&thread->temp);
}

/* This also runs at exit, since leaks may be counted then. */
__attribute__((destructor(102))) void thread_wipe_if_wanted(void) {
    struct thread *thread = thread_if_any();
    if (!thread || !checks_want_wiping()) return;
    arena_wipe(&thread->stack);
    arena_wipe(&thread->temp);
}

bool sumac_thread_init(void) {
    struct thread *thread = thread_get();
    return thread && (thread->slots[SUMAC_SLOT_STACK] || arena_reserve(&thread->stack)) &&
           (thread->slots[SUMAC_SLOT_TEMP] || arena_reserve(&thread->temp));
}

void sumac_thread_sleep(void) {
    thread_report_live_temp("when its thread goes to sleep", SUMAC_CALLER);
    thread_collect();
    thread_wipe_if_wanted();
    sumac_collect_thread();
}

void sumac_thread_quit(void) {
    quit(SUMAC_CALLER);
    sumac_collect_thread();
}
