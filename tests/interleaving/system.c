/* The kernel and libc as the heap sees them here, in a form that the journal can undo. */
#include "kit/require.h"
#include "machine.h"
#include "os/elf/vdso.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ARENA_SIZE (1024 * MB)
enum { FIRST_THREAD_ID = 1000 };

__typeof__(mmap64) __real_mmap64;

static time_t now = 1;
static volatile uint64_t arena_used;
static volatile uint64_t page_faults = 1;
static bool blocks_are_sparse;
static uint64_t *watched[64];
static size_t watched_count;

static void (*destructor)(void *);
static void *key_values[THREADS];
static volatile uint32_t is_gone[THREADS];

/* Addresses are never used twice, so what is handed out is still zero. An address that the heap
 * asks for is far from anything else, and may still be mapped from an order that was tried before.
 */
void *__wrap_mmap64(void *hint, size_t size, int access, int flags, int file, off64_t offset) {
    static char *arena;
    if (hint) return __real_mmap64(hint, size, access, flags | MAP_FIXED, file, offset);
    if (!arena) arena = __real_mmap64(NULL, ARENA_SIZE, access, flags, file, offset);
    size = align_up(size, 64 * KB);
    uint64_t used = __tsan_atomic64_fetch_add(&arena_used, size, __ATOMIC_RELAXED);
    REQUIRE(arena != MAP_FAILED && used + size <= ARENA_SIZE, "the arena is too small");
    return arena + used;
}

void system_watch(uint64_t *word) {
    for (size_t i = 0; i < watched_count; i++)
        if (watched[i] == word) return;
    REQUIRE(watched_count < COUNT_OF(watched), "too many words are watched");
    watched[watched_count++] = word;
    machine.learned = true;
}

int __wrap_munmap(void *start, size_t size) {
    for (size_t i = 0; i < watched_count; i++) {
        if ((uintptr_t)watched[i] - (uintptr_t)start >= size) continue;
        note_access(watched[i], sizeof *watched[i], true, __builtin_return_address(0));
        *watched[i] = 0;
    }
    return 0;
}

void system_leave_samples_unwritten(void) {
    blocks_are_sparse = true;
}

void system_let_seconds_pass(int seconds) {
    now += seconds;
}

void __wrap_vdso_read_clock(int clock, struct vdso_time *time) {
    (void)clock;
    *time = (struct vdso_time){.seconds = now};
}

static long signal_thread(long thread) {
    if (!__tsan_atomic32_load(&is_gone[thread - FIRST_THREAD_ID], __ATOMIC_ACQUIRE)) return 0;
    errno = ESRCH;
    return -1;
}

long __wrap_os_call_kernel(long number, long a, long b, long c) {
    switch (number) {
    case SYS_madvise:
        if (c == MADV_DONTNEED && machine.phase == PREPARING) *(char *)a = 0; /* start-up's trial */
        return c == MADV_DONTNEED ? __wrap_munmap((void *)a, b) : 0;
    case SYS_getrusage:
        ((struct rusage *)b)->ru_minflt =
            (long)__tsan_atomic64_load(&page_faults, __ATOMIC_RELAXED);
        return 0;
    case SYS_mincore:
        __real_memset((void *)c, 1, (size_t)(b / getpagesize()));
        return 0;
    case SYS_getpid:
        return FIRST_THREAD_ID;
    case SYS_gettid:
        return FIRST_THREAD_ID + machine.current;
    case SYS_tgkill:
        return signal_thread(b);
    case SYS_futex: /* a thread that would wait has done nothing since it last looked */
        if (b == FUTEX_WAIT_PRIVATE) give_up_step();
        if (b == FUTEX_WAKE_OP_PRIVATE && blocks_are_sparse)
            __tsan_atomic64_fetch_add(&page_faults, 1, __ATOMIC_RELAXED);
        return 0;
    case SYS_sched_yield:
        give_up_step();
    case SYS_membarrier: /* atomics are sequentially consistent here */
    case SYS_prctl:
    case SYS_rt_sigprocmask:
        return 0;
    case SYS_getcwd:
    case SYS_newfstatat:
    case SYS_prlimit64:
    case SYS_readlinkat:
    case SYS_rt_sigaction:
    case SYS_sched_getaffinity:
        return -1;
    default:
        explorer_fail("the system call %ld is not simulated", number);
    }
}

void system_end_thread(void) {
    __tsan_atomic32_store(&is_gone[machine.current], 1, __ATOMIC_RELEASE);
}

int __wrap_pthread_key_create(pthread_key_t *key, void (*at_exit)(void *)) {
    *key = 0;
    destructor = at_exit;
    return 0;
}

int __wrap_pthread_setspecific(pthread_key_t key, const void *value) {
    (void)key;
    note_access(&key_values[machine.current], sizeof value, true, NULL);
    key_values[machine.current] = (void *)value;
    return 0;
}

/* Only one thread of a scenario takes libc's mutexes, whose state the journal could not undo. */
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    (void)mutex;
    return 0;
}

__typeof__(__wrap_pthread_mutex_lock) __wrap_pthread_mutex_unlock
    __attribute__((alias("__wrap_pthread_mutex_lock")));

void system_run_destructors(void) {
    void *value = key_values[machine.current];
    __wrap_pthread_setspecific(0, NULL);
    if (value) destructor(value);
}

/* A thread that finds a lock taken has done nothing yet, and can try again from any later state. */
void __wrap_os_lock_contended(void *lock) {
    (void)lock;
    give_up_step();
}

/* The holder may be stopped for any length of time. The orders in which it is not come up anyway.
 */
bool __wrap_os_lock_spin(void *lock) {
    (void)lock;
    return false;
}

void __wrap_os_fatal(const char *format, ...) {
    explorer_fail("the heap gave up: %s", format);
}
