#include "os/lock.h"

#include "os/clock.h"
#include "os/syscall.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>

/* Locks are held for well under a microsecond, so a short spin usually saves a sleep. A longer spin
 * would waste more time on a holder that is not running. */
enum { SPINS = 100 };
/* PATIENCE_NS is how long os_lock_unless_stalled waits. With much less, a trim would give up on a
 * holder that has merely been preempted. With more, a stopped holder would delay it for longer. */
enum { PATIENCE_NS = 100000000, STORE_BUFFER_NS = 20000000, NS_PER_MS = 1000000 };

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
        uint32_t state = LOAD_RELAXED(lock->state);
        if (state > LOCK_HELD) return false;
        if (state == LOCK_FREE && os_take_if_free(lock)) return true;
        relax();
    }
    atomic_compare_exchange_strong(&lock->state, &(uint32_t){LOCK_HELD}, LOCK_OUTSPUN);
    return false;
}

void os_lock_contended(struct os_lock *lock) {
    if (os_lock_spin(lock)) return;
    while (atomic_exchange_explicit(&lock->state, LOCK_AWAITED, memory_order_acquire) != LOCK_FREE)
        os_wait(&lock->state, LOCK_AWAITED);
}

bool os_lock_by(struct os_lock *lock, uint64_t deadline_ns) {
    if (os_lock_briefly(lock)) return true;
    os_thread_locks.count++;
    while (atomic_exchange_explicit(&lock->state, LOCK_AWAITED, memory_order_acquire) !=
           LOCK_FREE) {
        uint64_t now_ns = os_now_ns();
        if (now_ns >= deadline_ns) {
            os_thread_locks.count--;
            return false;
        }
        os_wait_at_most(&lock->state, LOCK_AWAITED, (deadline_ns - now_ns) / NS_PER_MS + 1);
    }
    return true;
}

bool os_lock_unless_stalled(struct os_lock *lock) {
    if (os_lock_briefly(lock)) return true;
    if (LOAD_RELAXED(lock->state) == LOCK_STALLED) return false;
    if (os_lock_by(lock, os_now_ns() + PATIENCE_NS)) return true;
    atomic_compare_exchange_strong(&lock->state, &(uint32_t){LOCK_AWAITED}, LOCK_STALLED);
    return false;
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

void os_wait_for_stores(void) {
    os_sleep_ns(STORE_BUFFER_NS);
}
