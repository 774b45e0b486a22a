/* A futex lock that needs no set-up (zero is unlocked), never allocates and leaves errno alone.
 *
 * A lock's holder may be stopped at any instruction, as by a garbage collector's signal. It may
 * also have a lower priority than the thread that wants the lock. So a call to the heap never uses
 * os_lock: it tries the lock, and has a way to go on without it. Only a pause (os/threads/pause.h)
 * holds many locks at once. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* Every state but the first means that the lock is held. */
enum {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_OUTSPUN, /* a thread has spun for it in vain, so others do not spin */
    LOCK_AWAITED, /* a thread may be asleep for it */
    LOCK_STALLED, /* as LOCK_AWAITED, and os_lock_unless_stalled has given up on it */
};

struct os_lock {
    /* Taken with acquire, which pairs with the release in os_unlock. */
    _Atomic uint32_t state;
};

struct os_thread_locks {
    volatile unsigned count; /* held or awaited; signal handlers read it */
    bool all;                /* see os_set_holds_every_lock */
};
extern HIDDEN _Thread_local struct os_thread_locks os_thread_locks;

void os_lock_contended(struct os_lock *lock);
bool os_lock_spin(struct os_lock *lock);
void os_wake_one(_Atomic uint32_t *word);

static inline bool os_take_if_free(struct os_lock *lock) {
    uint32_t expected = LOCK_FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void os_lock(struct os_lock *lock) {
    if (UNLIKELY(os_thread_locks.all)) return;
    os_thread_locks.count++;
    if (UNLIKELY(!os_take_if_free(lock))) os_lock_contended(lock);
}

static inline bool os_try_lock(struct os_lock *lock) {
    if (UNLIKELY(os_thread_locks.all)) return false;
    os_thread_locks.count++;
    if (os_take_if_free(lock)) return true;
    os_thread_locks.count--;
    return false;
}

/* Spins for a few microseconds, and fails rather than sleep. */
static inline bool os_lock_briefly(struct os_lock *lock) {
    if (UNLIKELY(os_thread_locks.all)) return true;
    os_thread_locks.count++;
    if (LIKELY(os_take_if_free(lock)) || os_lock_spin(lock)) return true;
    os_thread_locks.count--;
    return false;
}

/* Waits for the lock, but fails once os_now_ns reaches `deadline_ns`. */
bool os_lock_by(struct os_lock *lock, uint64_t deadline_ns);

/* For a call that is slow anyway, such as a trim. It waits for up to 100 ms, far longer than a time
 * slice, and then fails. Later calls fail at once, until that holder releases the lock. */
bool os_lock_unless_stalled(struct os_lock *lock);

/* os_lock_unless_stalled if the caller is `patient`, and otherwise os_lock_briefly. */
static inline bool os_lock_with_patience(struct os_lock *lock, bool patient) {
    return patient ? os_lock_unless_stalled(lock) : os_lock_briefly(lock);
}

static inline void os_unlock(struct os_lock *lock) {
    if (UNLIKELY(os_thread_locks.all)) return;
    uint32_t state = atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release);
    if (UNLIKELY(state >= LOCK_AWAITED)) os_wake_one(&lock->state);
    os_thread_locks.count--;
}

/* For assertions: whether any thread holds the lock, and the calling thread holds some lock. */
static inline bool os_is_locked(struct os_lock *lock) {
    if (os_thread_locks.all) return true;
    return os_thread_locks.count && atomic_load_explicit(&lock->state, memory_order_relaxed);
}

/* Whether this thread holds or awaits a lock. If it does on entry to Sumac, a signal handler has
 * interrupted Sumac, and the handler must not wait for a lock. */
static inline bool os_in_locked_section(void) {
    return os_thread_locks.count && !os_thread_locks.all;
}

/* For a section that a signal handler must treat as locked, though no os_lock guards it. */
static inline void os_begin_locked_section(void) {
    os_thread_locks.count++;
}

static inline void os_end_locked_section(void) {
    os_thread_locks.count--;
}

/* This is set during a pause, in which the pausing thread may still use the heap. That thread's
 * os_lock and os_unlock then do nothing, and its os_try_lock fails. */
static inline void os_set_holds_every_lock(bool holds) {
    os_thread_locks.all = holds;
}

static inline bool os_holds_every_lock(void) {
    return os_thread_locks.all;
}

/* Sleeps while *word equals value; may return early. */
void os_wait(_Atomic uint32_t *word, uint32_t value);
void os_wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t milliseconds);
void os_wake_all(_Atomic uint32_t *word);

/* A full memory barrier on every thread of the process, by membarrier. Both return false if the
 * kernel refuses. */
bool os_register_process_barrier(void);
bool os_process_barrier(void);

/* A substitute for a barrier that the kernel has refused. It sleeps far longer than any store stays
 * in a processor's store buffer. */
void os_wait_for_stores(void);
