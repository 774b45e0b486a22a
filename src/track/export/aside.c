#include "track/export/aside.h"

#include "os/map.h"
#include "track/export/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * KB,
    EXEC_STACK_SIZE = 32 * KB,
    CALL_CLOSE_RANGE = 436, /* the same on every architecture, and newer than glibc 2.31 */
    CLOSE_RANGE_AFTER_UNSHARING = 2,
};

/* glibc's other name for clone, which the sanitizers do not mistake for a fork. */
int __clone(int (*start)(void *), void *stack_top, int flags, void *argument, ...);

struct aside {
    _Alignas(16) char stack[STACK_SIZE];
    int (*work)(void *context);
    void *context;
    int keep, result;
    pid_t game;
    sigset_t all_signals, game_mask;
    ucontext_t here, there;
};

/* Set while work runs in the game's own process, whose children the game would hear of. An emulator
 * never makes the other kind, so there a SIGCHLD is the price of having symbols at all. */
static _Thread_local bool must_not_execute;

static void close_between(int first, int last) {
    if (first > last || syscall(CALL_CLOSE_RANGE, first, last, 0) == 0) return;
    int end = (int)min_size((size_t)last + 1, proc_descriptor_table_size());
    for (int descriptor = first; descriptor < end; descriptor++) syscall(SYS_close, descriptor);
}

/* Either may be -1. */
static void close_all_but(int one, int other) {
    int low = one < other ? one : other, high = one < other ? other : one;
    close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, INT_MAX);
}

int aside_own_descriptors(void) {
    /* Containers tend to forbid unshare, and kernels before 5.9 lack close_range. */
    if (syscall(CALL_CLOSE_RANGE, 0, ~0u, CLOSE_RANGE_AFTER_UNSHARING) == 0) return 0;
    if (unshare(CLONE_FILES) != 0) return errno;
    close_all_but(-1, -1);
    return 0;
}

static void die_with(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent && getppid() != 0) aside_end_copy(ECANCELED);
}

int aside_wait(pid_t process) {
    int status;
    while (syscall(SYS_wait4, process, &status, __WALL, NULL) < 0)
        if (errno != EINTR) return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
}

static int work_in_own_process(void *argument) {
    struct aside *aside = argument;
    die_with(aside->game);
    close_all_but(STDERR_FILENO, aside->keep);
    return aside->work(aside->context);
}

/* makecontext passes only ints. */
static void work_on_own_stack(unsigned high, unsigned low) {
    struct aside *aside = (struct aside *)(uintptr_t)((uint64_t)high << 32 | low);
    aside->result = aside->work(aside->context);
}

static int work_in_this_thread(struct aside *aside) {
    uint64_t address = (uintptr_t)aside;
    getcontext(&aside->there);
    aside->there.uc_stack = (stack_t){.ss_sp = aside->stack, .ss_size = STACK_SIZE};
    aside->there.uc_link = &aside->here;
    makecontext(&aside->there, (void (*)(void))work_on_own_stack, 2, (unsigned)(address >> 32),
                (unsigned)address);
    return swapcontext(&aside->here, &aside->there) == 0 ? aside->result : errno;
}

int aside_run(int (*work)(void *context), void *context, int keep) {
    KEEP_ERRNO();
    struct aside *aside = os_map_private(sizeof *aside);
    if (!aside) return ENOMEM;
    aside->work = work;
    aside->context = context;
    aside->keep = keep;
    aside->game = getpid();

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    sigfillset(&aside->all_signals);
    pthread_sigmask(SIG_SETMASK, &aside->all_signals, &aside->game_mask);
    pid_t process = __clone(work_in_own_process, aside->stack + STACK_SIZE,
                            CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, aside);
    must_not_execute = process < 0 && errno != EINVAL;
    int result = process > 0 ? aside_wait(process) : work_in_this_thread(aside);
    must_not_execute = false;
    pthread_sigmask(SIG_SETMASK, &aside->game_mask, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    os_unmap_private(aside, sizeof *aside);
    return result;
}

void aside_end_copy(int error) {
    for (;;) syscall(SYS_exit_group, error);
}

/* The game may have protected parts of its blocks, kept memory from forks or truncated a file. */
static void cover_with_zeros(int number, siginfo_t *fault, void *context) {
    (void)number, (void)context;
    uintptr_t page = align_down((uintptr_t)fault->si_addr, os_page_size());
    static uintptr_t last_covered;
    if (fault->si_code <= 0) return;
    /* A second fault on a page is a write, which zeros do not cure. */
    if (!page || page == last_covered ||
        mmap((void *)page, os_page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        aside_end_copy(EFAULT);
    last_covered = page;
}

static void survive_faults(void) {
    struct sigaction action = {.sa_sigaction = cover_with_zeros, .sa_flags = SA_SIGINFO};
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

pid_t aside_copy(int keep) {
    pid_t parent = getpid();
    pid_t process = (pid_t)syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);
    if (process != 0) return process;
    die_with(parent);
    close_all_but(keep, -1);
    proc_volunteer_for_oom_kill();
    survive_faults();
    return 0;
}

struct execution {
    char *const *arguments;
    char *const *environment;
    const int *descriptors;
};

static bool arrange_descriptors(const int wanted[4]) {
    int moved[4];
    for (int i = 0; i < 4; i++) {
        int source = wanted[i] >= 0 ? wanted[i] : proc_open("/dev/null", O_RDWR);
        moved[i] = (int)syscall(SYS_fcntl, source, F_DUPFD, 4);
    }
    for (int i = 0; i < 4; i++)
        if (syscall(SYS_dup3, moved[i], i, 0) < 0) return false;
    close_between(4, INT_MAX);
    return true;
}

/* Raw calls only: this shares the game's memory, where a wrapper would record its changes. */
static int execute(void *argument) {
    const struct execution *execution = argument;
    static const uint64_t zeros[8]; /* the default action, and the empty mask */
    die_with(getppid());
    for (int number = 1; number < _NSIG; number++)
        syscall(SYS_rt_sigaction, number, zeros, NULL, _NSIG / 8);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros, NULL, _NSIG / 8);
    if (arrange_descriptors(execution->descriptors))
        syscall(SYS_execve, execution->arguments[0], execution->arguments, execution->environment);
    return 127;
}

/* Exec brings back SIGCHLD, which is why the parent must not be the game itself. */
void aside_execute(char *const *arguments, char *const *environment, const int descriptors[4]) {
    if (must_not_execute) return;
    _Alignas(16) char stack[EXEC_STACK_SIZE];
    struct execution execution = {arguments, environment, descriptors};
    pid_t process =
        __clone(execute, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &execution);
    if (process > 0) aside_wait(process);
}
