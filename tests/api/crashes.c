/* Crashes in the way that its first argument names. The second says what it does about signals. */
#include "kit/require.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

struct enemy {
    long health;
    struct enemy *target;
    void (*think)(void);
};

static struct enemy *volatile kept;
static volatile long sink;
static sigjmp_buf recovery;

static struct enemy *spawn(void) {
    return kept = calloc(1, sizeof *kept); /* MADE */
}

/* NOLINTBEGIN(clang-analyzer-*): these are the crashes */
static struct enemy *despawned(void) {
    free(spawn()); /* FREED */
    return kept;
}

static void follow_freed(void) {
    struct enemy *enemy = despawned();
    sink = enemy->target->health; /* FOLLOWS */
}

static void call_freed(void) {
    struct enemy *enemy = despawned();
    enemy->think(); /* CALLS */
}

static void follow_unwritten(void) {
    kept = malloc(sizeof *kept);
    sink = kept->target->health;
}

static void follow_null(void) {
    sink = spawn()->target->health; /* NULL */
}

static void write_protected(void) {
    char *block = aligned_alloc(65536, 65536); /* PROTECTED */
    MUST(!mprotect(block, 65536, PROT_READ));
    *(volatile char *)(block + 40) = 1;
}

static long descend(long depth) {
    volatile char frame[200] = {0};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void overflow(void) {
    descend(0);
}

static void *run(void *way) {
    ((void (*)(void))way)();
    return NULL;
}

static pthread_t start(void (*way)(void)) {
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, run, (void *)way));
    return thread;
}

static void overflow_in_thread(void) {
    pthread_join(start(overflow), NULL);
}

static int overflow_for_c11(void *unused) {
    return (int)descend(unused != NULL);
}

static void overflow_in_c11_thread(void) {
    thrd_t thread;
    MUST(thrd_create(&thread, overflow_for_c11, NULL) == thrd_success);
    thrd_join(thread, NULL);
}

static void on_tick(int number) {
    sink = number;
}

static void await_tick(void) {
    while (!sink) continue;
}

/* The kernel cannot deliver the timer's signal, and sends SIGSEGV in its place. */
static void fill_fiber(void) {
    static ucontext_t scheduler, fiber;
    char *memory = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(!mprotect(memory + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE) && !getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = memory + (1 << 16), .ss_size = 512};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, await_tick, 0);
    MUST(!sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_tick}, NULL));
    MUST(!setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 10000}}, NULL));
    swapcontext(&scheduler, &fiber);
}

/* The main thread ends as soon as the other has a child, which is the copy that explains it. */
static void exit_during_report(void) {
    start(follow_freed);
    while (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL)) continue;
}

/* The signal stack is small, and the handler does not ask for it. */
static void recover_beside_signal_stack(void) {
    static char memory[1 << 17];
    MUST(!sigaltstack(&(stack_t){.ss_sp = memory + (1 << 16), .ss_size = 5120}, NULL));
    if (!sigsetjmp(recovery, 1)) follow_null();
    for (size_t i = 0; i < sizeof memory; i++) MUST(!memory[i]);
}

static void trust_freed(void) {
    if (despawned()->health) exit(5);
}

static void free_twice(void) {
    free(despawned());
}

static void churn(void) {
    for (size_t size = 1;; size = size * 7 % 100003) free(memset(malloc(size), 1, size));
}

static void crash_together(void) {
    start(churn);
    start(churn);
    start(follow_freed);
    start(follow_freed);
    for (;;) pause();
}

/* The quarantine faults as it verifies the block, in the middle of a free. */
static void crash_inside_sumac(void) {
    char *block = aligned_alloc(16384, 16384);
    free(block);
    MUST(!mprotect(block, 4096, PROT_NONE));
    for (;;) free(kept = malloc(100)); /* INSIDE */
}

static void exhaust(void) {
    for (;;) {
        struct enemy *next = malloc(1 << 16); /* HOARDS */
        if (!next) break;
        next->target = kept;
        kept = next;
    }
    MUST(!malloc(1 << 20));
}
/* NOLINTEND(clang-analyzer-*) */

static void say(const char *text) {
    if (write(STDERR_FILENO, text, strlen(text)) <= 0) _exit(1);
}

static void exit_from_handler(int number, siginfo_t *info, void *context) {
    say(number == SIGSEGV && info->si_code == SEGV_MAPERR && context ? "handler\n" : "wrong\n");
    _exit(42);
}

static void raise_again(int number) {
    say("handler\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void abort_from_handler(int number) {
    say(number ? "handler\n" : "");
    abort();
}

static void return_from_handler(int number) {
    say(number ? "handler\n" : "");
}

static void recover(int number) {
    if (sink++ < 3) siglongjmp(recovery, 1);
    abort_from_handler(number);
}

static void crash_in_handler(int number) {
    if (number) follow_null();
}

/* glibc's other name for sigaction, which goes round the shim. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *earlier);
static struct sigaction predecessor;

static void pass_to_predecessor(int number, siginfo_t *info, void *context) {
    say("plugin\n");
    predecessor.sa_sigaction(number, info, context);
    say("not reached\n");
}

static void set_handler(const char *name) {
    struct sigaction earlier, action = {.sa_sigaction = exit_from_handler, .sa_flags = SA_SIGINFO};
    if (!strcmp(name, "raises")) MUST(signal(SIGSEGV, raise_again) == SIG_DFL);
    if (!strcmp(name, "aborts")) action = (struct sigaction){.sa_handler = abort_from_handler};
    if (!strcmp(name, "recovers")) action = (struct sigaction){.sa_handler = recover};
    if (!strcmp(name, "returns"))
        action = (struct sigaction){.sa_handler = return_from_handler, .sa_flags = SA_RESETHAND};
    if (!strcmp(name, "jumps")) action = (struct sigaction){.sa_handler = recover};
    if (!strcmp(name, "crashes"))
        action = (struct sigaction){.sa_handler = crash_in_handler,
                                    .sa_flags = SA_RESETHAND | SA_NODEFER};
    if (!strcmp(name, "raises")) return;
    MUST(!sigaction(SIGSEGV, &action, &earlier) && earlier.sa_handler == SIG_DFL);
    MUST(!sigaction(SIGSEGV, NULL, &earlier) && earlier.sa_handler == action.sa_handler);
    if (!strcmp(name, "bypassed")) {
        action.sa_sigaction = pass_to_predecessor;
        MUST(!__sigaction(SIGSEGV, &action, &predecessor) && !sigaction(SIGSEGV, NULL, &earlier));
    }
    if (strcmp(name, "recovers") != 0) return;
    sigsetjmp(recovery, 1);
    if (sink == 0 || sink == 2) follow_null();
    if (sink == 1) write_protected();
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*way)(void);
    } ways[] = {{"freed", follow_freed},
                {"call", call_freed},
                {"unwritten", follow_unwritten},
                {"null", follow_null},
                {"protected", write_protected},
                {"overflow", overflow},
                {"overflow-in-thread", overflow_in_thread},
                {"overflow-in-c11-thread", overflow_in_c11_thread},
                {"full-fiber", fill_fiber},
                {"exit-meanwhile", exit_during_report},
                {"beside", recover_beside_signal_stack},
                {"trust", trust_freed},
                {"twice", free_twice},
                {"together", crash_together},
                {"inside", crash_inside_sumac},
                {"abort", abort},
                {"exhaust", exhaust}};
    if (argc > 2) set_handler(argv[2]);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (!strcmp(argv[1], ways[i].name)) ways[i].way();
    return 0;
}
