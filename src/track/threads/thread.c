#include "track/threads/thread.h"

#include "os/private_map.h"

_Thread_local struct track_thread *this_thread;

static struct track_thread spare;
static struct shared_pool pool = PRIVATE_POOL;

static _Atomic size_t created; /* relaxed: it publishes nothing */

static struct thread_record *create(unsigned kind) {
    (void)kind;
    struct track_thread *thread = shared_pool_alloc(&pool, sizeof *thread, CACHE_LINE);
    if (thread) ADD_RELAXED(created, 1);
    return thread ? &thread->record : NULL;
}

struct thread_registry track_thread_registry = {.create = create, .owners_checked = 8};

void thread_start(void) {
    thread_registry_add(&track_thread_registry, &spare.record, 0, OWNER_EVERYONE);
}

struct track_thread *thread_first(void) {
    return thread_of(thread_registry_first(&track_thread_registry));
}

size_t thread_record_count(void) {
    return LOAD_RELAXED(created);
}

struct track_thread *thread_spare(void) {
    return &spare;
}

struct track_thread *thread_attach(void) {
    if (os_in_locked_section()) return NULL;
    struct track_thread *thread =
        thread_of(thread_registry_attach(&track_thread_registry, 0, thread_registry_self()));
    /* Pairs with the release by which the last owner ended its last critical section. */
    if (thread) atomic_load_explicit(&thread->depth, memory_order_acquire);
    return this_thread = thread;
}

void thread_after_fork(void) {
    EACH_TRACK_THREAD (thread) {
        if (thread == this_thread) continue;
        /* Its owner may have been entering a critical section, or capturing a stack. */
        atomic_store_explicit(&thread->depth, 0, memory_order_relaxed);
        thread->stack = (struct stack_thread){0};
        thread->damaged_count = 0;
    }
    thread_registry_after_fork(
        &track_thread_registry,
        &(struct thread_record *){this_thread ? &this_thread->record : NULL});
}
