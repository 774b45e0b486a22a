/* Seccomp filters and crash handlers. */
#include "case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,bugprone-signal-handler): both are the point */

/* As systemd's @system-service does. */
CASE(a_server_runs_under_a_filter_that_kills_for_mincore) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) ==
             0);
    for (int i = 0; i < 64; i++) MUST(holds(realloc(filled(MB, 1), 2 * MB), MB, 1));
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
