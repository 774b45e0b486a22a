/* Seccomp filters and crash handlers. */
#include "case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,bugprone-signal-handler): both are the point */

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER_IF(value, answer)                                                                   \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), BPF_STMT(BPF_RET | BPF_K, answer)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void enter_filter(struct sock_filter *rules, unsigned short count) {
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, rules}) == 0);
}

/* As systemd's @system-service does. */
CASE(a_server_runs_under_a_filter_that_kills_for_mincore) {
    struct sock_filter rules[] = {LOAD(nr), ANSWER_IF(SYS_mincore, SECCOMP_RET_KILL_PROCESS),
                                  ALLOW};
    enter_filter(rules, COUNT_OF(rules));
    for (int i = 0; i < 64; i++) MUST(holds(realloc(filled(MB, 1), 2 * MB), MB, 1));
}

static void report_descriptor(int number) {
    (void)number;
    CHECK(false, "the heap opened a file");
}

/* Another of the game's threads may close that descriptor, or dup2 over it, at any moment. */
CASE(the_heap_opens_no_descriptor_under_a_filter) {
    struct sock_filter rules[] = {
        LOAD(nr),
#ifdef SYS_open
        ANSWER_IF(SYS_open, SECCOMP_RET_TRAP),
#endif
        ANSWER_IF(SYS_openat, SECCOMP_RET_TRAP),
        ALLOW,
    };
    signal(SIGSYS, report_descriptor);
    enter_filter(rules, COUNT_OF(rules));
    for (size_t size = 2 * KB; size <= 8 * MB; size *= 4) {
        static void *level[24 * MB / (2 * KB)];
        size_t count = 24 * MB / size;
        for (size_t i = 0; i < count; i++) level[i] = filled(size, 1);
        for (size_t i = 0; i < count; i += 2)
            MUST(holds(level[i] = realloc(level[i], 2 * size), size, 1));
        for (size_t i = 0; i < count; i++) free(level[i]);
        for (size_t i = 0; i < count; i++) MUST(holds(level[i] = calloc(1, size), size, 0));
        for (size_t i = 0; i < count; i++) free(level[i]);
    }
}

/* Older releases of qemu-user report success for MADV_DONTNEED, and do nothing. */
static void ignore_purges(void) {
    struct sock_filter rules[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
                                  LOAD(args[2]), ANSWER_IF(MADV_DONTNEED, SECCOMP_RET_ERRNO | 0),
                                  ALLOW};
    enter_filter(rules, COUNT_OF(rules));
}

static void trim(void) {
    malloc_trim(0);
}

static void let_memory_age(void) {
    for (int i = 0; i < 3000; i++) {
        free(malloc(100));
        if (i % 100 == 0) usleep(2000);
    }
}

static void check_calloc_after(void (*meanwhile)(void)) {
    for (size_t size = 3000; size < 16 * MB; size *= 7) {
        void *level[256];
        size_t count = size < 128 * KB ? COUNT_OF(level) : 2 + 16 * MB / size;
        for (size_t i = 0; i < count; i++) level[i] = filled(size, 1);
        /* The first and the last keep the heap from unmapping what lies between them. */
        for (size_t i = 1; i < count - 1; i++) free(level[i]);
        if (meanwhile) meanwhile();
        for (size_t i = 1; i < count - 1; i++) {
            MUST(level[i] = calloc(1, size));
            CHECK(holds(level[i], size, 0), "calloc of %zu bytes gave what a freed block held",
                  size);
        }
        for (size_t i = 0; i < count; i++) free(level[i]);
    }
}

PREPARED_CASE(calloc_gives_zeros_where_purging_does_nothing, ignore_purges) {
    check_calloc_after(trim);
    check_calloc_after(let_memory_age);
    check_calloc_after(NULL);
}

static void *kept[256];

static void report_and_exit(int number) {
    (void)number;
    for (size_t i = 0; i < COUNT_OF(kept); i++) free(kept[i]);
    exercise_heap();
    _exit(0);
}

static void churn_until_interrupted(long microseconds) {
    static void *blocks[512];
    for (size_t i = 0; i < COUNT_OF(kept); i++) kept[i] = malloc((size_t)16 << i % 14);
    signal(SIGALRM, report_and_exit);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
    for (size_t turn = 0;; turn++) {
        void **slot = &blocks[turn * 7919 % COUNT_OF(blocks)];
        free(*slot);
        *slot = malloc((size_t)16 << turn % 17);
    }
}

/* glibc does not promise this. */
CASE(a_crash_handler_that_does_not_return_allocates_and_frees) {
    for (long i = 0; i < 200; i++) {
        pid_t child = fork();
        if (!child) churn_until_interrupted(1 + i * 11);
        expect_success_of(child);
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc,bugprone-signal-handler) */
