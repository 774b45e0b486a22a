/* Allocates where that is awkward: in crash handlers, and on small stacks. */
// NOLINTBEGIN(bugprone-signal-handler,clang-analyzer-unix.Malloc): that is the point.
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void use_the_heap(void) {
    char *text = strdup("report"), *large = calloc(1, 1 << 20);
    REQUIRE(text && large && (text = realloc(text, 5000)) && strcmp(text, "report") == 0);
    free(text);
    free(large);
}

/* What crash reporters do: allocate, ask Sumac what it knows, and start a helper. */
static void report_crash(int signal_number) {
    (void)signal_number;
    use_the_heap();
    sumac_flag_with_label("crash");
    sumac_tag_named("crash");
    sumac_count_unflagged_allocs();
    sumac_block_info(&argument);
    pid_t helper = fork();
    if (helper == 0) _exit(0);
    REQUIRE(waitpid(helper, NULL, 0) == helper);
    _exit(42);
}

static void *churn(void *unused) {
    for (size_t i = 0;; i++) free(realloc(malloc(1 + i % 5000), i % 7 ? 100 : 200000 + i % 9999));
    return unused;
}

static void start_bystander(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, churn, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A block whose middle is inaccessible makes Sumac itself fault when it fills or checks it. */
static char *booby_trap(void) {
    size_t page = (size_t)getpagesize();
    char *block = aligned_alloc(page, 3 * page);
    signal(SIGSEGV, report_crash);
    start_bystander();
    return block;
}

static void crash_inside_free(void) {
    char *block = booby_trap();
    REQUIRE(mprotect(block, (size_t)getpagesize(), PROT_NONE) == 0);
    free(block);
}

static void crash_inside_check(void) {
    char *block = booby_trap();
    REQUIRE(mprotect(block + 3 * getpagesize(), (size_t)getpagesize(), PROT_NONE) == 0);
    sumac_check_heap();
}

static void crash_on_heap_error(void) {
    signal(SIGABRT, report_crash);
    start_bystander();
    char *volatile block = malloc(10);
    block[10] = 0;
    free(block);
}

/* The argument is the microseconds after which the crash comes, at any instruction. */
static void crash_anywhere(void) {
    signal(SIGALRM, report_crash);
    start_bystander();
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = (long)argument}, NULL);
    churn(NULL);
}

enum { PAINT = 0x5a, STACK_SIZE = 256 * 1024 };
static char *stack_bottom, *stack_entry;

static stack_t painted_stack(void) {
    stack_bottom = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    REQUIRE(stack_bottom != MAP_FAILED);
    return (stack_t){.ss_sp = memset(stack_bottom, PAINT, STACK_SIZE), .ss_size = STACK_SIZE};
}

static void print_stack_used(void) {
    char *lowest = stack_bottom;
    while (*lowest == PAINT) lowest++;
    printf("%td bytes\n", stack_entry - lowest);
}

/* With an argument, also makes an error for Sumac to report. */
static void work_on_small_stack(int unused) {
    (void)unused;
    stack_entry = __builtin_frame_address(0);
    for (int i = 0; i < 300; i++) use_the_heap();
    char *volatile block = malloc(10); // small made
    if (argument) {
        free(block);
        free(block);
    }
}

static void on_signal_stack(void) {
    stack_t stack = painted_stack();
    struct sigaction action = {.sa_handler = work_on_small_stack, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
    print_stack_used();
}

static void on_fiber_stack(void) {
    ucontext_t fiber, main_context;
    getcontext(&fiber);
    fiber.uc_stack = painted_stack();
    fiber.uc_link = &main_context;
    makecontext(&fiber, (void (*)(void))work_on_small_stack, 1, 0);
    swapcontext(&main_context, &fiber);
    print_stack_used();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(crash_inside_free),
        SCENARIO(crash_inside_check),
        SCENARIO(crash_on_heap_error),
        SCENARIO(crash_anywhere),
        SCENARIO(on_signal_stack),
        SCENARIO(on_fiber_stack),
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
// NOLINTEND(bugprone-signal-handler,clang-analyzer-unix.Malloc)
