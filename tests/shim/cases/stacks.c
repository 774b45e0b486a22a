/* Heap calls from places where a call stack is hard to capture. */
#include "case.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Between guard pages, and full of stale bytes for an unwinder to trip on. */
static stack_t small_stack(size_t size) {
    size = (size + os_page() - 1) & -os_page();
    char *area = mmap(NULL, size + 2 * os_page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(area != MAP_FAILED && mprotect(area + os_page(), size, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = memset(area + os_page(), 'A', size), .ss_size = size};
}

static ucontext_t fiber, scheduler;

static void run_fiber(void) {
    for (;;) {
        void *held = filled(200, 'f');
        exercise_heap();
        swapcontext(&fiber, &scheduler);
        MUST(holds(held, 200, 'f'));
        free(held);
    }
}

static void *resume_fiber(void *unused) {
    swapcontext(&scheduler, &fiber);
    return unused;
}

CASE(a_small_fiber_allocates_on_any_thread) {
    for (int i = 0; i < 10; i++) {
        getcontext(&fiber);
        stack_t stack = fiber.uc_stack = small_stack(16 * KB);
        makecontext(&fiber, run_fiber, 0);
        run_in_thread(resume_fiber, NULL);
        resume_fiber(NULL);
        run_in_thread(resume_fiber, NULL);
        munmap(stack.ss_sp, stack.ss_size);
        exercise_heap();
    }
}

static volatile sig_atomic_t handled;

static void report_crash(int signal) {
    exercise_heap(); /* NOLINT(bugprone-signal-handler): crash reporters do */
    handled = signal;
}

CASE(a_handler_on_a_signal_stack_allocates) {
    stack_t stack = small_stack((getauxval(AT_MINSIGSTKSZ) ?: MINSIGSTKSZ) + 8 * KB);
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
    MUST(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    MUST(raise(SIGSEGV) == 0 && handled == SIGSEGV);
}

static int descend(int levels) {
    volatile int level = levels;
    if (levels == 0) exercise_heap();
    return (levels ? descend(levels - 1) : 0) + level;
}

CASE(a_very_deep_stack_allocates) {
    MUST(descend(10000) == 10000 / 2 * 10001);
}

/* The first call loads libgcc. */
CASE(a_program_takes_its_own_backtrace) {
    void *frames[16];
    char **names = backtrace_symbols(frames, backtrace(frames, COUNT_OF(frames)));
    MUST(names && names[0][0]);
    free(names);
}
