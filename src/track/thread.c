#include "track/thread.h"

#include "os/lock.h"
#include "track/pool.h"
#include "track/scope.h"

/* Asking whether a thread is dead is a system call, so a new thread asks about only a few. Records
 * then stop being added once about one in this many is free. */
enum { OWNERS_ASKED = 8, RECORDS_MAPPED = 512 };

_Thread_local struct track_thread *this_thread;
_Thread_local struct scopes scopes;

static struct track_thread spare;

/* Sequentially consistent, so that a thread closing the gates either finds a new record or has
 * closed them before its owner looks. */
static struct track_thread *_Atomic first = &spare;

static struct os_lock lock;
static struct track_thread *cursor; /* where the search for a dead owner goes on */
static struct pool records = POOL_OF(struct track_thread, RECORDS_MAPPED);
static size_t record_count;

struct track_thread *thread_first(void) {
    return atomic_load(&first);
}

struct track_thread *thread_spare(void) {
    return &spare;
}

static struct track_thread *find_ownerless(size_t tries) {
    for (size_t i = 0; i < min_size(tries, record_count); i++) {
        cursor = cursor && cursor->next != &spare ? cursor->next : thread_first();
        if (!cursor->owner.thread || os_thread_is_gone(cursor->owner)) return cursor;
    }
    return NULL;
}

static struct track_thread *add_record(void) {
    struct track_thread *record = pool_take(&records);
    if (!record) return NULL;
    record->next = thread_first();
    atomic_store(&first, record);
    record_count++;
    return record;
}

struct track_thread *thread_adopt(void) {
    if (os_in_locked_section()) return NULL;
    os_lock(&lock);
    struct track_thread *record = find_ownerless(OWNERS_ASKED);
    if (!record) record = add_record();
    if (!record) record = find_ownerless(SIZE_MAX);
    if (record) {
        /* Pairs with the release by which the last owner left its gate. */
        atomic_load_explicit(&record->depth, memory_order_acquire);
        record->owner = os_this_thread();
    }
    os_unlock(&lock);
    return this_thread = record;
}

void thread_before_fork(void) {
    os_lock(&lock);
}

/* The record's thread may have been at its gate, or half way through capturing a stack. */
static void disown(struct track_thread *record) {
    atomic_store_explicit(&record->depth, 0, memory_order_relaxed);
    record->stack = (struct stack_thread){0};
    record->damaged_count = 0;
    record->owner = (struct os_thread_id){0};
}

void thread_after_fork(bool in_child) {
    for (struct track_thread *record = thread_first(); in_child && record; record = record->next) {
        if (record == this_thread)
            record->owner = os_this_thread();
        else
            disown(record);
    }
    os_unlock(&lock);
}
