#include "os/lock.h"

#include "os/clock.h"
#include "os/syscall.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>

/* Locks are held for well under a microsecond, so a short spin usually saves a sleep. */
enum { SPINS = 100 };
enum { PATIENCE_MS = 100 };

_Thread_local struct os_thread_locks os_thread_locks;

static void futex(_Atomic uint32_t *word, int operation, uint32_t value) {
    KEEP_ERRNO();
    os_syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

void os_wait(_Atomic uint32_t *word, uint32_t value) {
    futex(word, FUTEX_WAIT_PRIVATE, value);
}

void os_wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t milliseconds) {
    KEEP_ERRNO();
    if (milliseconds > INT_MAX) milliseconds = INT_MAX;
    long time[2] = {(long)milliseconds / 1000, (long)milliseconds % 1000 * 1000000};
    os_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, time, NULL, 0);
}

void os_wake_one(_Atomic uint32_t *word) {
    futex(word, FUTEX_WAKE_PRIVATE, 1);
}

void os_wake_all(_Atomic uint32_t *word) {
    futex(word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

bool os_lock_spin(struct os_lock *lock) {
    for (int spin = 0; spin < SPINS; spin++) {
        relax();
        bool is_free = atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE;
        if (is_free && os_take_if_free(lock)) return true;
    }
    return false;
}

void os_lock_contended(struct os_lock *lock) {
    if (os_lock_spin(lock)) return;
    while (atomic_exchange_explicit(&lock->state, LOCK_AWAITED, memory_order_acquire) != LOCK_FREE)
        os_wait(&lock->state, LOCK_AWAITED);
}

bool os_lock_within(struct os_lock *lock, uint64_t milliseconds) {
    if (os_lock_briefly(lock)) return true;
    os_thread_locks.count++;
    for (uint64_t end = os_coarse_now_ms() + milliseconds;;) {
        if (atomic_exchange_explicit(&lock->state, LOCK_AWAITED, memory_order_acquire) == LOCK_FREE)
            return true;
        if (os_coarse_now_ms() >= end) break;
        os_wait_at_most(&lock->state, LOCK_AWAITED, milliseconds);
    }
    os_thread_locks.count--;
    return false;
}

bool os_lock_unless_stalled(struct os_lock *lock, _Atomic bool *stalled) {
    bool locked = os_lock_within(lock, LOAD_RELAXED(*stalled) ? 0 : PATIENCE_MS);
    if (UNLIKELY(locked == LOAD_RELAXED(*stalled))) STORE_RELAXED(*stalled, !locked);
    return locked;
}

static bool membarrier(int command) {
    KEEP_ERRNO();
    return os_syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool os_register_process_barrier(void) {
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool os_process_barrier(void) {
    return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}
