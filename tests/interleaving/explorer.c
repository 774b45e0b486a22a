/* interleave [--plant BUG | --preemptions N] [SCENARIO]...: the search itself. */
#include "kit/random.h"
#include "kit/require.h"
#include "machine.h"

#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_SIZE (64 * KB)
enum { LOCALS_MAX = 640, BELOW_FRAME = 128, STEPS_MAX = 4096 };

/* The heap's _Thread_local variables are put in this section, which is swapped with the thread. */
extern char __start_thread_locals[], __stop_thread_locals[];
#define LOCALS_SIZE ((size_t)(__stop_thread_locals - __start_thread_locals))

struct machine machine;

static struct thread {
    struct thread_state state;
    ucontext_t context;
    char locals[LOCALS_MAX];
    char *stack_in_use;
    const void *waits_at;
    bool finished;
} threads[THREADS];
static _Alignas(16) char stacks[THREADS][STACK_SIZE];

static const struct scenario *scenario;
static unsigned most_preemptions; /* 0 for no bound */
static ucontext_t search_context;
static bool step_was_given_up;
static char *search_stack_top;

static struct step {
    int thread;
    const void *code;
} path[STEPS_MAX];
static size_t depth;

/* The states seen, as hashes, and how many of them were endings. */
static struct {
    uint64_t *hashes;
    size_t capacity, count, endings;
} seen;

void explorer_fail(const char *format, ...) {
    machine.phase = PREPARING;
    printf("%s: FAILED: ", scenario->name);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\nThe threads took over at these places, which addr2line -ife can name:\n");
    for (size_t i = 0; i < depth; i++)
        if (!i || path[i].thread != path[i - 1].thread)
            printf("  thread %d at %p\n", path[i].thread, path[i].code);
    exit(1);
}

static bool lies_in(const void *address, const void *start, size_t size) {
    return (uintptr_t)address - (uintptr_t)start < size;
}

bool is_thread_private(const void *address) {
    return lies_in(address, stacks, sizeof stacks) || address == &errno ||
           lies_in(address, __start_thread_locals, LOCALS_SIZE) ||
           lies_in(address, search_stack_top - 4 * MB, 4 * MB);
}

static void switch_to(int thread) {
    machine.current = thread;
    machine.state = &threads[thread].state;
    __real_memcpy(__start_thread_locals, threads[thread].locals, LOCALS_SIZE);
}

static void switch_away(void) {
    __real_memcpy(threads[machine.current].locals, __start_thread_locals, LOCALS_SIZE);
}

void as_thread(int thread, void (*action)(void)) {
    if (machine.phase != PREPARING) journal_save(threads[thread].locals, LOCALS_SIZE);
    switch_to(thread);
    action();
    switch_away();
}

void let_others_run(const void *code) {
    struct thread *thread = &threads[machine.current];
    thread->state.history = scramble(thread->state.history + (uintptr_t)code);
    thread->waits_at = code;
    thread->stack_in_use = (char *)__builtin_frame_address(0) - BELOW_FRAME;
    swapcontext(&thread->context, &search_context);
}

void give_up_step(void) {
    if (machine.phase != RACING) explorer_fail("a lock was left held");
    step_was_given_up = true;
    setcontext(&search_context);
    abort();
}

static void run_thread(void) {
    scenario->threads[machine.current]();
    threads[machine.current].finished = true;
    machine.state->history = 0;
}

/* Runs a thread up to its next contended atomic. False if it found a lock taken. */
static bool step(int index) {
    struct thread *thread = &threads[index];
    journal_save(&machine.memory_hash, sizeof machine.memory_hash);
    journal_save(thread, sizeof *thread);
    journal_save(thread->stack_in_use, stacks[index] + STACK_SIZE - thread->stack_in_use);
    step_was_given_up = false;
    switch_to(index);
    swapcontext(&search_context, &thread->context);
    switch_away();
    journal_end_step();
    return !step_was_given_up;
}

static bool add_hash(uint64_t hash) {
    size_t index = hash % seen.capacity;
    for (; seen.hashes[index]; index = (index + 1) % seen.capacity)
        if (seen.hashes[index] == hash) return false;
    seen.hashes[index] = hash;
    return true;
}

static void make_room_for_a_hash(void) {
    if (seen.count < seen.capacity / 2) return;
    uint64_t *old = seen.hashes;
    size_t old_capacity = seen.capacity;
    seen.capacity = max_size(2 * old_capacity, 4 * KB);
    seen.hashes = calloc(seen.capacity, sizeof *seen.hashes);
    REQUIRE(seen.hashes, "there are too many states");
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i]) add_hash(old[i]);
    free(old);
}

static bool state_is_new(int last, unsigned preemptions) {
    uint64_t hash = machine.memory_hash;
    if (most_preemptions) hash = scramble(hash + (uint64_t)preemptions * THREADS + last);
    for (const struct thread *thread = threads; thread < threads + THREADS; thread++) {
        hash = scramble(hash + thread->state.history + thread->finished);
        /* A thread that has finished has no history, but the check looks at what it left. */
        for (size_t i = 0; thread->finished && i < LOCALS_SIZE; i++)
            hash = hash * 31 + (unsigned char)thread->locals[i];
    }
    make_room_for_a_hash();
    bool is_new = add_hash(hash | 1);
    seen.count += is_new;
    return is_new;
}

static void check_ending(void) {
    size_t mark = journal_mark();
    machine.phase = CHECKING;
    scenario->check();
    machine.phase = RACING;
    journal_undo(mark);
    seen.endings++;
}

/* The thread that ran last is tried first. If it can go on, a switch to another preempts it. */
static void search(int last, unsigned preemptions) {
    bool any_left = false, any_ran = false;
    if (depth == STEPS_MAX) explorer_fail("the threads run on for ever");
    for (int turn = 0; turn < THREADS; turn++) {
        int thread = (last + turn) % THREADS;
        if (turn == 1 && any_ran && depth && ++preemptions > most_preemptions && most_preemptions)
            return;
        if (threads[thread].finished) continue;
        size_t mark = journal_mark();
        path[depth++] = (struct step){thread, threads[thread].waits_at};
        bool ran = step(thread);
        if (ran && state_is_new(thread, preemptions)) search(thread, preemptions);
        depth--;
        journal_undo(mark);
        any_left = true;
        any_ran |= ran;
    }
    if (!any_left) check_ending();
    if (any_left && !any_ran && !machine.learned) explorer_fail("deadlock");
}

static void make_thread(int index) {
    struct thread *thread = &threads[index];
    thread->state.clocks[index] = 1;
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_SIZE};
    thread->context.uc_link = &search_context;
    makecontext(&thread->context, run_thread, 0);
    thread->stack_in_use = stacks[index] + STACK_SIZE - BELOW_FRAME;
}

/* Which addresses are contended is found out on the way. The last pass finds no more of them. */
static void explore(void) {
    REQUIRE(LOCALS_SIZE <= LOCALS_MAX, "the heap has more thread-local data than LOCALS_MAX");
    for (int i = 0; i < THREADS; i++) {
        __real_memcpy(threads[i].locals, __start_thread_locals, LOCALS_SIZE);
        make_thread(i);
    }
    scenario->prepare();
    machine.phase = RACING;
    do {
        machine.learned = false;
        free(seen.hashes);
        seen = (__typeof__(seen)){0};
        search(0, 0);
    } while (machine.learned);
    machine.phase = PREPARING;
    printf("%s: passed %zu states, with %zu different endings\n", scenario->name, seen.count,
           seen.endings);
    exit(0);
}

static bool passes_in_own_process(void) {
    pid_t child = fork();
    if (!child) explore();
    int status = -1;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        printf("%s: FAILED: %s\n", scenario->name, strsignal(WTERMSIG(status)));
    return status == 0;
}

static int position_of(const char *word, char *const *words) {
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0) return i;
    return -1;
}

int main(int count, char **arguments) {
    static char *const plants[] = {"nothing", "torn-or", "torn-add", "no-acquire", NULL};
    setvbuf(stdout, NULL, _IONBF, 0);
    search_stack_top = __builtin_frame_address(0);
    bool planting = count > 2 && strcmp(arguments[1], "--plant") == 0;
    int plant = planting ? position_of(arguments[2], plants) : PLANT_NOTHING;
    bool is_bounded = count > 2 && strcmp(arguments[1], "--preemptions") == 0;
    char **names = arguments + (planting || is_bounded ? 3 : 1);
    machine.plant = plant;

    int ran = 0, failed = 0;
    for (scenario = scenarios; plant >= 0 && scenario < scenarios + scenario_count; scenario++) {
        if (*names && position_of(scenario->name, names) < 0) continue;
        ran++;
        most_preemptions = is_bounded ? (unsigned)atoi(arguments[2]) : scenario->most_preemptions;
        failed += !passes_in_own_process();
    }
    if (!ran)
        puts("usage: interleave [--plant torn-or|torn-add|no-acquire | --preemptions N] "
             "[SCENARIO]...");
    return ran ? failed > 0 : 2;
}
