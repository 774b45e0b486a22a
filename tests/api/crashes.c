/* Crashes in the way that its first argument names. The second says what it does about signals. */
#include "kit/require.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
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

static void set_handler(const char *name) {
    struct sigaction earlier, action = {.sa_sigaction = exit_from_handler, .sa_flags = SA_SIGINFO};
    if (!strcmp(name, "raises")) MUST(signal(SIGSEGV, raise_again) == SIG_DFL);
    if (!strcmp(name, "aborts")) action = (struct sigaction){.sa_handler = abort_from_handler};
    if (!strcmp(name, "recovers")) action = (struct sigaction){.sa_handler = recover};
    if (!strcmp(name, "returns"))
        action = (struct sigaction){.sa_handler = return_from_handler, .sa_flags = SA_RESETHAND};
    if (!strcmp(name, "raises")) return;
    MUST(!sigaction(SIGSEGV, &action, &earlier) && earlier.sa_handler == SIG_DFL);
    MUST(!sigaction(SIGSEGV, NULL, &earlier) && earlier.sa_handler == action.sa_handler);
    if (action.sa_handler != recover) return;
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
                {"together", crash_together},
                {"inside", crash_inside_sumac},
                {"abort", abort},
                {"exhaust", exhaust}};
    if (argc > 2) set_handler(argv[2]);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (!strcmp(argv[1], ways[i].name)) ways[i].way();
    return 0;
}
