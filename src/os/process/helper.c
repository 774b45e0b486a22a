#include "os/process/helper.h"

#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/private_map.h"
#include "os/process/exit.h"
#include "os/signals/actions.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * KB,
    EXEC_STACK_SIZE = 32 * KB,
    POLL_NS = 2000000,
    CALL_CLOSE_RANGE = 436, /* the same on every architecture, and newer than glibc 2.31 */
    CLOSE_RANGE_AFTER_UNSHARING = 2,
};

/* glibc's other name for clone, which the sanitizers do not mistake for a fork. */
int __clone(int (*start)(void *), void *stack_top, int flags, void *argument, ...);

struct helper {
    _Alignas(16) char stack[STACK_SIZE];
    int (*work)(void *context);
    void *context;
    int keep, result;
    pid_t game;
    sigset_t all_signals, game_mask;
    ucontext_t caller_context, work_context;
};

/* Set while work runs in the game's own process, where starting a child would send the game
 * SIGCHLD. It stays clear under an emulator, which can never make a helper: there, a SIGCHLD is
 * better than never having symbols. */
static _Thread_local bool cannot_hide_children;

static void close_between(int first, int last) {
    if (first > last || os_syscall(CALL_CLOSE_RANGE, first, last, 0) == 0) return;
    int end = (int)min_size((size_t)last + 1, proc_descriptor_table_size());
    for (int descriptor = first; descriptor < end; descriptor++) os_syscall(SYS_close, descriptor);
}

/* Closes every descriptor except these two, either of which may be -1. */
static void close_all_but(int one, int other) {
    int low = one < other ? one : other, high = one < other ? other : one;
    close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, INT_MAX);
}

int helper_unshare_descriptors(void) {
    /* Containers tend to forbid unshare, and kernels before 5.9 lack close_range. */
    if (os_syscall(CALL_CLOSE_RANGE, 0, ~0u, CLOSE_RANGE_AFTER_UNSHARING) == 0) return 0;
    if (os_syscall(SYS_unshare, CLONE_FILES) != 0) return errno;
    close_all_but(-1, -1);
    return 0;
}

static void die_with_parent(pid_t parent) {
    os_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent && getppid() != 0) helper_exit(ECANCELED);
}

int helper_wait(pid_t process) {
    int status;
    while (os_syscall(SYS_wait4, process, &status, __WALL, NULL) < 0)
        if (errno != EINTR) return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
}

static int work_in_own_process(void *argument) {
    struct helper *helper = argument;
    die_with_parent(helper->game);
    os_take_usual_scheduling();
    close_all_but(STDERR_FILENO, helper->keep);
    return helper->work(helper->context);
}

/* makecontext passes only ints. */
static void work_on_own_stack(unsigned high, unsigned low) {
    struct helper *helper = (struct helper *)(uintptr_t)((uint64_t)high << 32 | low);
    helper->result = helper->work(helper->context);
}

static int work_in_this_thread(struct helper *helper) {
    uint64_t address = (uintptr_t)helper;
    getcontext(&helper->work_context);
    helper->work_context.uc_stack = (stack_t){.ss_sp = helper->stack, .ss_size = STACK_SIZE};
    helper->work_context.uc_link = &helper->caller_context;
    makecontext(&helper->work_context, (void (*)(void))work_on_own_stack, 2,
                (unsigned)(address >> 32), (unsigned)address);
    return swapcontext(&helper->caller_context, &helper->work_context) == 0 ? helper->result
                                                                            : errno;
}

int helper_run(int (*work)(void *context), void *context, int keep) {
    KEEP_ERRNO();
    struct helper *helper = os_map_private(sizeof *helper);
    if (!helper) return ENOMEM;
    helper->work = work;
    helper->context = context;
    helper->keep = keep;
    helper->game = getpid();

    HOLD_OFF_CANCELLATION();
    sigfillset(&helper->all_signals);
    pthread_sigmask(SIG_SETMASK, &helper->all_signals, &helper->game_mask);
    pid_t process = __clone(work_in_own_process, helper->stack + STACK_SIZE,
                            CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, helper);
    cannot_hide_children = process < 0 && errno != EINVAL;
    int result = process > 0 ? helper_wait(process) : work_in_this_thread(helper);
    cannot_hide_children = false;
    pthread_sigmask(SIG_SETMASK, &helper->game_mask, NULL);
    os_unmap_private(helper, sizeof *helper);
    return result;
}

void helper_exit(int error) {
    os_exit_now(error);
}

/* A copy may fault where the game protected part of a block or truncated a file, or where the copy
 * lacks memory that is kept from forks. */
static void cover_with_zeros(int number, siginfo_t *fault, void *context) {
    (void)number, (void)context;
    uintptr_t page = align_down((uintptr_t)fault->si_addr, os_page_size());
    static uintptr_t last_covered;
    if (fault->si_code <= 0) return;
    /* A second fault on the same page comes from a write, which read-only zeros cannot fix. */
    if (!page || page == last_covered ||
        os_syscall(CALL_MMAP, page, os_page_size(), PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == -1)
        helper_exit(EFAULT);
    last_covered = page;
}

static void survive_faults(void) {
    struct sigaction action = {.sa_sigaction = cover_with_zeros, .sa_flags = SA_SIGINFO};
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    __sigaction(SIGSEGV, &action, NULL);
    __sigaction(SIGBUS, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

/* ThreadSanitizer does not know that a copy has only one thread. */
static void forget_other_threads(void) {
#if UNDER_TSAN
    /* This annotation covers writes too. It is weak for the tests that stand in for the sanitizer's
     * runtime. */
    __attribute__((weak)) void AnnotateIgnoreReadsBegin(const char *file, int line);
    if (AnnotateIgnoreReadsBegin) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
#endif
}

static void prepare_copy(void) {
    os_take_usual_scheduling();
    proc_prefer_for_oom_kill();
    signals_reset();
    survive_faults();
    forget_other_threads();
}

pid_t helper_fork(int keep) {
    pid_t parent = getpid();
    pid_t process = (pid_t)os_syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);
    if (process != 0) return process;
    die_with_parent(parent);
    close_all_but(keep, -1);
    prepare_copy();
    return 0;
}

struct inspector {
    int (*work)(void *context);
    void *context;
    int keep;
    pid_t parent;
};

static int inspect(void *argument) {
    const struct inspector *inspector = argument;
    signals_set_mask(UINT64_MAX);
    die_with_parent(inspector->parent);
    close_all_but(STDERR_FILENO, inspector->keep);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        setrlimit(RLIMIT_AS, &(struct rlimit){space.rlim_max, space.rlim_max});
    prepare_copy();
    helper_exit(inspector->work(inspector->context));
}

pid_t helper_start_copy(int (*work)(void *context), void *context, int keep) {
    static _Alignas(16) char stack[STACK_SIZE];
    struct inspector inspector = {work, context, keep, getpid()};
    pid_t copy = __clone(inspect, stack + STACK_SIZE, CLONE_UNTRACED, &inspector);
    /* An emulator can make only an ordinary child. */
    return copy < 0 && errno == EINVAL ? __clone(inspect, stack + STACK_SIZE, SIGCHLD, &inspector)
                                       : copy;
}

bool helper_has_ended(pid_t process) {
    siginfo_t ended = {0};
    return os_syscall(SYS_waitid, P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL,
                      NULL) != 0 ||
           ended.si_pid;
}

int helper_wait_at_most(pid_t process, uint64_t milliseconds) {
    for (uint64_t start = os_coarse_now_ms(); os_coarse_now_ms() - start < milliseconds;) {
        if (helper_has_ended(process)) return helper_wait(process);
        os_sleep_ns(POLL_NS);
    }
    os_syscall(SYS_kill, process, SIGKILL);
    helper_wait(process);
    return ETIMEDOUT;
}

struct execution {
    char *const *arguments;
    char *const *environment;
    const int *descriptors;
};

static bool arrange_descriptors(const int wanted[4]) {
    int moved[4];
    for (int i = 0; i < 4; i++) {
        int source = wanted[i] >= 0 ? wanted[i] : file_open("/dev/null", O_RDWR);
        moved[i] = (int)os_syscall(SYS_fcntl, source, F_DUPFD, 4);
    }
    for (int i = 0; i < 4; i++)
        if (os_syscall(SYS_dup3, moved[i], i, 0) < 0) return false;
    close_between(4, INT_MAX);
    return true;
}

/* This runs in the game's memory, but its changes apply only to this child. A preload that wraps
 * libc's functions would record them as the game's, so it makes raw system calls. */
static int execute(void *argument) {
    const struct execution *execution = argument;
    static const uint64_t zeros[8]; /* the default action, and the empty mask */
    die_with_parent(getppid());
    for (int number = 1; number < _NSIG; number++)
        os_syscall(SYS_rt_sigaction, number, zeros, NULL, _NSIG / 8);
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros, NULL, _NSIG / 8);
    if (arrange_descriptors(execution->descriptors))
        os_syscall(SYS_execve, execution->arguments[0], execution->arguments,
                   execution->environment);
    return 127;
}

/* A process that has called exec always sends SIGCHLD as it ends, so its parent must be a
 * helper. */
void helper_execute(char *const *arguments, char *const *environment, const int descriptors[4]) {
    if (cannot_hide_children) return;
    _Alignas(16) char stack[EXEC_STACK_SIZE];
    struct execution execution = {arguments, environment, descriptors};
    pid_t process =
        __clone(execute, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &execution);
    if (process > 0) helper_wait(process);
}
