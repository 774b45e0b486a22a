/* What one thread's use of the heap may cost another. The kernel itself reports and holds the
 * system calls, by seccomp, so it makes no difference how the heap makes them. */
#include "case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* NOLINTBEGIN(bugprone-signal-handler): the handlers stand for a collector's, or end the test */
enum { HANG_SECONDS = 30 };

static void report_hang(int signal) {
    (void)signal;
    CHECK(false, "one thread waits for another that is stopped");
}

static void fail_if_stuck(void) {
    signal(SIGALRM, report_hang);
    alarm(HANG_SECONDS);
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue;
}

#define HOLD(call)                                                                                 \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

static int listener;
static sem_t listening;
static atomic_bool job_is_done;

/* From now on, each of this thread's calls that the rules hold waits for `supervise`. */
static void hold(struct sock_filter *rules, unsigned short count) {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){count, rules});
    if (listener < 0) skip("the kernel cannot hold system calls");
    sem_post(&listening);
}

/* Holds the calls about memory. */
static void hold_calls(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        HOLD(SYS_madvise),
        HOLD(SYS_munmap),
        HOLD(SYS_mremap),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    hold(rules, COUNT_OF(rules));
}

static void *run_job(void *job) {
    ((void (*)(void))job)();
    job_is_done = true;
    for (;;) pause();
    return NULL;
}

/* Runs a job on a new thread, and `meanwhile` during each call that it has held. Returns how many
 * there were. */
static int supervise(void (*job)(void), void (*meanwhile)(void)) {
    int calls = 0;
    start_thread(run_job, (void *)job);
    wait_for(&listening);
    while (!job_is_done) {
        struct seccomp_notif call = {0};
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, 10) <= 0) continue;
        MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);
        if (meanwhile) meanwhile();
        struct seccomp_notif_resp go_on = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on) == 0);
        calls++;
    }
    return calls;
}

static void load_free_and_trim(void) {
    static void *small[3000];
    exercise_heap();
    hold_calls();
    for (size_t i = 0; i < COUNT_OF(small); i++) small[i] = filled(2000, 1);
    free(realloc(filled(40 * MB, 1), 200 * MB));
    free(calloc(30, MB));
    for (size_t i = 0; i < COUNT_OF(small); i++)
        if (i % 16) free(small[i]);
    malloc_trim(0);
}

static void play_a_frame(void) {
    static size_t frames;
    free(filled(600 * KB, 1));
    if (frames++ < 100) filled(20 * KB + frames * KB, 1);
    for (int i = 0; i < 50; i++) filled(200, 1);
}

CASE(a_frame_does_not_wait_while_a_loader_is_in_the_kernel) {
    fail_if_stuck();
    play_a_frame();
    MUST(supervise(load_free_and_trim, play_a_frame) > 0);
}

static void allocate_among_locked_holes(void) {
    static void *blocks[2000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) MUST(blocks[i] = malloc(40 * KB));
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) free(blocks[i]);
    for (int i = 0; i < 250; i++) MUST(malloc(128 * KB));
    usleep(300000); /* the holes are now old enough to be purged, and the kernel refuses */
    for (int i = 0; i < 100; i++) {
        free(malloc(MB));
        usleep(5000);
    }
    hold_calls();
    for (int i = 0; i < 200; i++) {
        free(malloc(MB));
        usleep(2000);
    }
}

CASE(a_purge_that_was_refused_is_not_tried_again) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) skip("this user may not lock all memory");
    int calls = supervise(allocate_among_locked_holes, NULL);
    CHECK(calls < 200, "200 allocations made %d calls about memory", calls);
}

static sem_t parked, resumed, started;

static void park(int signal) {
    int saved = errno;
    (void)signal;
    sem_post(&parked);
    wait_for(&resumed);
    errno = saved;
}

static void *churn_for_ever(void *unused) {
    static void *kept[4096];
    free(malloc(1));
    sem_post(&started);
    for (size_t turn = 0;; turn++) {
        void **slot = &kept[turn % COUNT_OF(kept)];
        free(*slot);
        *slot = malloc(turn % 101 ? 16 + turn * 7919 % 20000 : 600000);
    }
    return unused;
}

/* As a collector does, which stops the other threads by a signal wherever they are. */
CASE(a_thread_allocates_while_another_is_parked) {
    fail_if_stuck();
    signal(SIGUSR1, park);
    pthread_t worker = start_thread(churn_for_ever, NULL);
    wait_for(&started);
    for (size_t collection = 0; collection < 3000; collection++) {
        pthread_kill(worker, SIGUSR1);
        wait_for(&parked);
        free(malloc(MB));
        sem_post(&resumed);
        usleep(100);
    }
    _exit(0);
}

static void *_Atomic handed_over; /* the store of a block pairs with the load that finds it */
static size_t size_to_hand_over;

static void *hand_over_blocks(void *unused) {
    for (;;) {
        if (!handed_over) handed_over = malloc(size_to_hand_over);
        free(malloc(600000));
    }
    return unused;
}

static void shrink_beside_a_parked_thread(size_t size) {
    fail_if_stuck();
    signal(SIGUSR1, park);
    size_to_hand_over = size;
    pthread_t worker = start_thread(hand_over_blocks, NULL);
    for (int attempt = 0; attempt < 100; attempt++) {
        while (!handed_over) usleep(100);
        pthread_kill(worker, SIGUSR1);
        wait_for(&parked);
        void *cut = realloc(handed_over, size / 16);
        sem_post(&resumed);
        CHECK(cut && malloc_usable_size(cut) < size / 4,
              "attempt %d: %zu KB that were cut to %zu are still %zu", attempt, size / KB,
              size / 16 / KB, malloc_usable_size(cut) / KB);
        free(cut);
        handed_over = NULL;
    }
}

/* The parked thread may hold the lock of the block's arena. */
CASE(realloc_shrinks_while_another_thread_is_parked) {
    run_in_child(shrink_beside_a_parked_thread, 2 * MB);
    run_in_child(shrink_beside_a_parked_thread, 40 * MB);
}

static atomic_long bursts, reordered_bursts; /* they guard no data */

/* A cache gives back last what it was given first, and slabs give blocks in the order of their
 * addresses. So a shuffled burst comes back in the same order only if the cache was left alone. */
static void *make_bursts(void *unused) {
    static void *blocks[1600];
    for (;; bursts++) {
        bool is_reordered = false;
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            uintptr_t expected = (uintptr_t)blocks[i];
            MUST(blocks[i] = malloc(512));
            is_reordered |= (uintptr_t)blocks[i] != expected;
        }
        reordered_bursts += is_reordered;
        for (size_t i = 1; i < COUNT_OF(blocks); i++) {
            size_t other = (size_t)rand() % i;
            void *block = blocks[i];
            blocks[i] = blocks[other];
            blocks[other] = block;
        }
        for (size_t i = COUNT_OF(blocks); i--;) free(blocks[i]);
    }
    return unused;
}

static void await_bursts(long count) {
    for (long enough = bursts + count; bursts < enough;) usleep(1000);
}

enum { LARGE_BLOCKS = 120, MOST_DISTURBANCES = 10 };

/* It waits for bursts, so that the other thread is busy however the kernel schedules the two. */
static void load_large_blocks(void) {
    for (size_t i = 0; i < LARGE_BLOCKS; i++) {
        await_bursts(2);
        MUST(malloc(MB / 2 << i % 4));
    }
}

static void load_with_barriers_held(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        HOLD(SYS_membarrier),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    hold(rules, COUNT_OF(rules));
    load_large_blocks();
}

CASE(a_loader_does_not_interrupt_a_busy_thread) {
    start_thread(make_bursts, NULL);
    int barriers = supervise(load_with_barriers_held, NULL);
    CHECK(barriers < MOST_DISTURBANCES, "%d large blocks took %d barriers", LARGE_BLOCKS, barriers);
    _exit(0);
}

CASE(a_loader_does_not_empty_a_busy_threads_cache) {
    start_thread(make_bursts, NULL);
    await_bursts(100);
    reordered_bursts = 0;
    await_bursts(100);
    CHECK(reordered_bursts < MOST_DISTURBANCES,
          "a burst does not fit the cache even with no loader");
    reordered_bursts = 0;
    load_large_blocks();
    long losses = reordered_bursts;
    CHECK(losses < MOST_DISTURBANCES, "%d large blocks emptied the cache %ld times", LARGE_BLOCKS,
          losses);
    _exit(0);
}
/* NOLINTEND(bugprone-signal-handler) */
