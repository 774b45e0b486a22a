/* Sets a signal handler, provokes the signal, and prints all that a program can observe about it.
 * The arguments are words from test_handlers.py, in any order. */
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

static char **words;
static int wanted_signal;
static char *const page = reinterpret_cast<char *>(0x10000000);
static const size_t page_size = 65536;
static char games_stack[1 << 16];
static uintptr_t provoked_at;
static sigjmp_buf recovery, probe;
static volatile int calls, is_probing, has_survived;
static struct sigaction first_action;

static bool has(const char *word) {
    for (char **at = words; *at; at++)
        if (!strcmp(*at, word)) return true;
    return false;
}

#define SAY(...)                                                                                   \
    do {                                                                                           \
        char line[200];                                                                            \
        if (write(STDOUT_FILENO, line, snprintf(line, sizeof line, __VA_ARGS__)) < 0) _exit(99);   \
    } while (0)

static unsigned long long bits_of(const sigset_t &set) {
    unsigned long long bits;
    memcpy(&bits, &set, sizeof bits);
    return bits;
}

static void handle(int number, siginfo_t *info, void *context);

static void describe(const char *when) {
    sigset_t mask;
    stack_t stack;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    sigaltstack(nullptr, &stack);
    sigaction(wanted_signal, nullptr, &action);
    SAY("%s: mask %llx, signal stack %d %zu %x, action %d %d %x %llx\n", when, bits_of(mask),
        stack.ss_sp == games_stack, stack.ss_size, stack.ss_flags, action.sa_handler == SIG_DFL,
        action.sa_sigaction == handle, action.sa_flags, bits_of(action.sa_mask));
}

static const char *place_of(const void *pointer) {
    uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
    if (address - reinterpret_cast<uintptr_t>(games_stack) < sizeof games_stack) return "its own";
    return provoked_at - address < sizeof games_stack ? "the thread's" : "another";
}

static void touch(uintptr_t address) {
    *reinterpret_cast<volatile char *>(address) = 1;
}

static void on_nested(int) {
    volatile char scratch[8192];
    for (volatile char &byte : scratch) byte = 1;
    SAY("a nested handler is on %s stack\n", place_of(const_cast<char *>(scratch)));
}

static void resume_elsewhere() {
    siglongjmp(recovery, 1);
}

static void redirect(ucontext_t *context) {
    uintptr_t target = reinterpret_cast<uintptr_t>(resume_elsewhere);
#if defined(__aarch64__)
    context->uc_mcontext.pc = target;
#elif defined(__x86_64__)
    context->uc_mcontext.gregs[REG_RIP] = target;
#else
    context->uc_mcontext.gregs[REG_EIP] = target;
#endif
    sigaddset(&context->uc_sigmask, SIGWINCH);
}

/* As a crash handler does when it reads memory that may not be there. */
static void recover_from_own_fault() {
    struct sigaction action = {};
    action.sa_sigaction = handle;
    sigaction(SIGSEGV, &action, nullptr);
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &fault, nullptr);
    is_probing = 1;
    if (!sigsetjmp(probe, 1)) touch(0x30);
    is_probing = 0;
}

static void act(int number, void *context) {
    if (has("repairs")) mprotect(page, page_size, PROT_READ | PROT_WRITE);
    if (has("redirects")) redirect(static_cast<ucontext_t *>(context));
    if (has("jumps")) siglongjmp(recovery, 1);
    if (has("throws")) throw number;
    if (has("resets") || has("raises") || has("kills")) signal(number, SIG_DFL);
    if (has("raises")) raise(number);
    if (has("kills")) kill(getpid(), number);
    if (has("sends")) signal(number, SIG_DFL), pthread_kill(pthread_self(), number);
    if (has("kills-hard")) kill(getpid(), SIGKILL);
    if (has("aborts")) signal(SIGABRT, SIG_DFL), abort();
    if (has("probes")) recover_from_own_fault(), _Exit(43);
    if (has("exits")) exit(41);
    if (has("quits")) _exit(0);
}

static void handle(int number, siginfo_t *info, void *context) {
    if (is_probing) siglongjmp(probe, 1);
    if (has_survived || calls++) _exit(70);
    void *frames[64] = {};
    SAY("signal %d is on %s stack\n", number, place_of(frames));
    if (has("siginfo"))
        SAY("code %d, address %d, context on %s stack with mask %llx\n", info->si_code,
            info->si_addr == page, place_of(context),
            bits_of(static_cast<ucontext_t *>(context)->uc_sigmask));
    if (number != SIGABRT && !has("overflow")) SAY("%d frames\n", backtrace(frames, 64));
    describe("handler");
    raise(SIGUSR2);
    act(number, context);
}

static void chain(int number, siginfo_t *info, void *context) {
    first_action.sa_sigaction(number, info, context);
    SAY("the earlier handler has returned\n");
}

static void set_handlers() {
    struct sigaction action = {};
    action.sa_handler = on_nested;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR2, &action, nullptr);
    action.sa_sigaction = handle;
    action.sa_flags = has("onstack") * SA_ONSTACK | has("nodefer") * SA_NODEFER |
                      has("resethand") * SA_RESETHAND | has("restart") * SA_RESTART |
                      has("siginfo") * SA_SIGINFO;
    if (has("masks")) sigaddset(&action.sa_mask, SIGHUP), sigaddset(&action.sa_mask, SIGRTMAX - 4);
    if (!has("unhandled")) sigaction(wanted_signal, &action, nullptr);
}

static long descend(long depth) {
    volatile char frame[200] = {0};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void provoke() {
    provoked_at = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (has("fault")) touch(reinterpret_cast<uintptr_t>(page));
    if (has("bus")) touch(reinterpret_cast<uintptr_t>(page));
    if (has("abort")) abort();
    if (has("overflow")) descend(0);
    if (has("sent") || has("user") || has("sent-abort")) raise(wanted_signal);
}

/* Its buffer still holds the frame of the signal, which must not be taken for a live one. */
static void end_from_below() {
    volatile char untouched[1 << 15];
    untouched[0] = 0;
    if (has("then-crashes")) touch(0x20);
    if (has("then-quits")) _exit(untouched[0] + 3);
    exit(0);
}

static int play(void *) {
    stack_t stack = {games_stack, 0, sizeof games_stack};
    if (has("own-stack") || has("removed-stack")) sigaltstack(&stack, nullptr);
    stack.ss_flags = SS_DISABLE;
    if (has("removed-stack")) sigaltstack(&stack, nullptr);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGINT);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    describe("before");
    try {
        if (!sigsetjmp(recovery, 0)) provoke();
    } catch (int) {
    }
    describe("survived");
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    has_survived = 1;
    end_from_below();
    return 0;
}

static void before_libraries(int, char **arguments, char **) {
    words = arguments + 1;
    wanted_signal = has("bus")                          ? SIGBUS
                    : has("abort") || has("sent-abort") ? SIGABRT
                    : has("user")                       ? SIGUSR1
                                                        : SIGSEGV;
    if (has("early")) set_handlers();
}
__attribute__((used, section(".preinit_array"))) static auto first = before_libraries;

int main() {
    int empty = has("bus") ? memfd_create("empty", 0) : -1;
    if (mmap(page, page_size, has("bus") ? PROT_WRITE : PROT_READ,
             MAP_FIXED | MAP_PRIVATE | (has("bus") ? 0 : MAP_ANONYMOUS), empty, 0) != page)
        return 99;
    void *frame;
    backtrace(&frame, 1); /* loads the unwinder */
    if (!has("early")) set_handlers();
    auto set_tracking = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "sumac_set_tracking"));
    if (has("late") && set_tracking) set_tracking(2);
    if (has("chained") && !has("unhandled")) {
        struct sigaction action;
        sigaction(wanted_signal, nullptr, &action);
        action.sa_sigaction = chain;
        sigaction(wanted_signal, &action, &first_action);
    }
    if (has("main")) return play(nullptr);
    pthread_t thread;
    if (has("c11"))
        thrd_create(&thread, play, nullptr);
    else
        pthread_create(
            &thread, nullptr, [](void *) -> void * { return play(nullptr), nullptr; }, nullptr);
    return pthread_join(thread, nullptr);
}
