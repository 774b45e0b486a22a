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

/* From now on, each of this thread's calls about memory waits for release_call. */
static void hold_calls(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        HOLD(SYS_madvise),
        HOLD(SYS_munmap),
        HOLD(SYS_mremap),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){COUNT_OF(rules), rules});
    if (listener < 0) skip("the kernel cannot hold system calls");
    sem_post(&listening);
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
/* NOLINTEND(bugprone-signal-handler) */
