/* Captures in signal handlers. */
#include "scene.h"

#include "old_loader.h"
#include "os/map.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

static volatile int handled;
static volatile size_t depth_in_handler;

static void handle(int signal, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    REQUIRE(sigaction(signal, &action, NULL) == 0);
}

static void use_signal_stack(size_t size) {
    stack_t stack = {.ss_sp = map_guarded(size), .ss_size = size};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
}

static void check_in_handler(int signal) {
    (void)signal;
    depth_in_handler = depth_of(capture_and_check());
    handled++;
}

static void raise_first(void) {
    size_t depth = depth_of(capture_and_check());
    raise(SIGUSR1);
    REQUIRE(depth_in_handler > depth + 1);
}

static void raise_everywhere(int flags) {
    handle(SIGUSR1, check_in_handler, flags);
    wander(1, 300, raise_first);
    REQUIRE(handled > 100);
}

SCENE(a_handler_sees_the_interrupted_frames) {
    raise_everywhere(0);
    raise_everywhere(SA_SIGINFO); /* which has another frame on 32-bit x86 */
}

SCENE(a_handler_on_its_own_stack_sees_the_interrupted_frames) {
    use_signal_stack(128 * KB);
    raise_everywhere(SA_ONSTACK);
}

static void raise_in_handler(int signal) {
    (void)signal;
    call_at_depth(3, raise_first);
}

SCENE(handlers_may_nest) {
    loader_use_old_interface(); /* which has its own way to find the vDSO */
    use_signal_stack(128 * KB);
    handle(SIGUSR1, check_in_handler, SA_ONSTACK);
    handle(SIGUSR2, raise_in_handler, 0);
    raise(SIGUSR2);
    REQUIRE(handled == 1);
}

static sigjmp_buf after_crash;

static void check_and_recover(int signal) {
    check_in_handler(signal);
    siglongjmp(after_crash, 1);
}

/* The fault is at its first instruction, and on AArch64 its return address is in a register. */
static NOINLINE void store(volatile char *address) {
    *address = 1;
}

SCENE(a_crash_handler_sees_the_faulting_function) {
    use_signal_stack(128 * KB);
    handle(SIGSEGV, check_and_recover, SA_ONSTACK);
    size_t depth = depth_of(capture());
    if (!sigsetjmp(after_crash, 1)) store(map_guarded(os_page_size()) - 1);
    REQUIRE(handled == 1 && depth_in_handler >= depth + 3);
}

static uintptr_t outermost_of(uint32_t stack) {
    while (stack_top(stack).caller != STACK_EMPTY) stack = stack_top(stack).caller;
    return address_of(stack_top(stack));
}

static uintptr_t start_of_program;
static volatile int whole, refused;

/* A periodic timer would starve the program wherever the handler takes longer than the period. */
static void set_alarm(void) {
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL) == 0);
}

static void capture_in_handler(int signal) {
    (void)signal;
    uint32_t stack = capture();
    if (stack == STACK_EMPTY)
        refused++;
    else
        whole += outermost_of(stack) == start_of_program;
    handled++;
    set_alarm();
}

static void capture_whole_stack(void) {
    REQUIRE(outermost_of(capture()) == start_of_program);
}

/* Compilers leave the tables of a few instructions wrong, so not every stack need be whole. */
SCENE(a_signal_may_arrive_at_any_instruction_even_inside_a_capture) {
    start_of_program = outermost_of(capture());
    handle(SIGALRM, capture_in_handler, SA_RESTART);
    set_alarm();
    for (uint32_t round = 0; handled - refused < 100 || (!refused && !SANITIZED); round++)
        wander(round % 4, 200, capture_whole_stack);
    handle(SIGALRM, SIG_IGN, 0);
    REQUIRE(whole >= (handled - refused) / 2);
}
