#include "thread.h"

#include "checks.h"
#include "cursor.h"
#include "heap.h"
#include "system.h"
#include "temp.h"

#include <pthread.h>
#include <sumac/extend.h>
#include <sumac/heap.h>

/* A cache line on each side keeps other threads' writes away from the cursors. */
struct padded_thread {
    char before[CACHE_LINE];
    struct thread thread;
    char after[CACHE_LINE];
};

const struct thread thread_unborn = {.frame_cursor = CURSOR_CLOSED, .temp_cursor = CURSOR_CLOSED};
__thread struct sumac_cursor *sumac_frame_cursor = (struct sumac_cursor *)&thread_unborn;

static pthread_key_t exit_key;
static bool has_exit_key; /* without one, only sumac_thread_quit cleans up */

static void quit(const void *caller) {
    struct thread *thread = thread_if_any();
    if (!thread) return;
    temp_report_survivors(thread, "when its thread quits", caller);
    stack_destroy(thread);
    checks_forget(thread->temp.chunks);
    pile_destroy(&thread->temp);
    frame_end_lease(&thread->lease);
    sumac_frame_cursor = (struct sumac_cursor *)&thread_unborn;
    internal_free((char *)thread - offsetof(struct padded_thread, thread));
}

/* Waits one round, for the game's own destructors may still free scratch or use the router. */
static void at_thread_exit(void *round) {
    if (round == &exit_key && pthread_setspecific(exit_key, &has_exit_key) == 0) return;
    quit(NULL);
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

static void arrange_for_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    sumac_begin_internal();
    if (has_exit_key) pthread_setspecific(exit_key, &exit_key);
    sumac_end_internal();
}

struct thread *thread_create(void) {
    system_start();
    struct padded_thread *padded = internal_alloc(sizeof *padded);
    if (!padded || thread_if_any()) { /* the low-memory callback may have made one */
        internal_free(padded);
        return thread_if_any();
    }
    struct thread *thread = &padded->thread;
    *thread = (struct thread){
        .frame_cursor = CURSOR_CLOSED,
        .temp_cursor = CURSOR_CLOSED,
        .stack = {.cursor = &sumac_stack_cursor, .first_size = &system_config.stack_size},
        .temp = {.cursor = checks_on() ? &thread->checked_temp_cursor : &thread->temp_cursor,
                 .first_size = &system_config.temp_size,
                 .reuses_holes = true},
        .lease = {.cursor = &thread->frame_cursor},
    };
    stack_route(thread, NULL);
    sumac_frame_cursor = &thread->frame_cursor;
    arrange_for_exit();
    return thread;
}

void thread_collect(void) {
    struct thread *thread = thread_if_any();
    if (!thread) return;
    pile_collect(&thread->stack);
    pile_collect(&thread->temp);
}

bool sumac_thread_init(void) {
    struct thread *thread = thread_get();
    return thread && (thread->slots[SUMAC_SLOT_STACK] || pile_reserve(&thread->stack)) &&
           (thread->slots[SUMAC_SLOT_TEMP] || pile_reserve(&thread->temp));
}

void sumac_thread_sleep(void) {
    temp_report_survivors(thread_if_any(), "when its thread goes to sleep", SUMAC_CALLER);
    thread_collect();
    sumac_collect_thread();
}

void sumac_thread_quit(void) {
    quit(SUMAC_CALLER);
    sumac_collect_thread();
}
