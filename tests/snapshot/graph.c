/* Builds the graph of blocks that its input describes, says so, and waits. The input is a list of
 * orders: see test_scan.py. No address passes through a register or the stack of a thread that
 * lives on: the builder writes them into a file, and the kernel reads each into its place. */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/track.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_ORDERS = 4096, MOST_THREADS = 64, SLOTS = 64, STACK_SIZE = 256 << 10, PAGE = 64 << 10 };

static struct order {
    char name[16];
    uintptr_t where, block, offset, tag;
} orders[MOST_ORDERS];
static size_t order_count;
static int addresses; /* a file with the pointer of each order */
static sem_t ready;

uintptr_t globals[SLOTS];
_Alignas(PAGE) uintptr_t sealed_globals[PAGE / sizeof(uintptr_t)];
static __thread uintptr_t locals[SLOTS];

static void require(bool condition) {
    if (!condition) abort();
}

static void *map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool is(const struct order *order, const char *name) {
    return strcmp(order->name, name) == 0;
}

static void *build(void *unused) {
    uintptr_t *blocks[MOST_ORDERS] = {0};
    size_t links[MOST_ORDERS] = {0};
    for (const struct order *order = orders; order < orders + order_count; order++) {
        if (is(order, "block")) require(sumac_set_tracking((sumac_tracking)order->tag));
        if (is(order, "block")) blocks[order->block] = calloc(1, order->where);
        uintptr_t pointer = (uintptr_t)blocks[order->block] + order->offset + order->tag;
        if (is(order, "link") && blocks[order->where])
            blocks[order->where][links[order->where]++] = pointer;
        require(write(addresses, &pointer, sizeof pointer) == sizeof pointer);
    }
    return unused; /* NOLINT(clang-analyzer-unix.Malloc): some are meant to be lost */
}

static void fill(const char *name, uintptr_t where, volatile uintptr_t *slots) {
    for (size_t i = 0; i < order_count; i++)
        if (is(&orders[i], name) && orders[i].where == where)
            require(pread(addresses, (void *)slots++, sizeof *slots, (off_t)(i * sizeof *slots)) >
                    0);
}

__attribute__((noinline)) static void fill_and_leave_a_deep_frame(uintptr_t thread) {
    volatile uintptr_t frame[4096];
    fill("dead", thread, frame);
}

static void *hold(void *number) {
    volatile uintptr_t frame[SLOTS] = {0};
    fill_and_leave_a_deep_frame((uintptr_t)number);
    fill("stack", (uintptr_t)number, frame);
    fill("tls", (uintptr_t)number, locals);
    if (number) sem_post(&ready);
    if (!number) require(write(STDOUT_FILENO, "0\n", 2) == 2);
    while (frame[0] != 1) pause();
    return NULL;
}

static void *hold_and_end(void *unused) {
    volatile uintptr_t frame[4 * SLOTS];
    fill("ended-stack", 0, frame);
    fill("ended-tls", 0, locals);
    return unused;
}

static void run_on(char *stack, void *(*run)(void *), void *argument, pthread_t *thread) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack) pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    if (!stack && (uintptr_t)argument % 2) pthread_attr_setguardsize(&attributes, 0);
    require(pthread_create(thread, &attributes, run, argument) == 0);
}

int main(int count, char **arguments) {
    uintptr_t threads = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    require(threads && threads <= MOST_THREADS);
    for (struct order *at = orders; at < orders + MOST_ORDERS; at++, order_count++)
        if (fread(at, sizeof *at, 1, stdin) != 1) break;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t thread;
    char *stack = map(STACK_SIZE);
    addresses = memfd_create("addresses", 0);
    run_on(stack, build, NULL, &thread);
    pthread_join(thread, NULL);
    munmap(stack, STACK_SIZE);

    uintptr_t *table = map(PAGE);
    fill("global", 0, globals);
    fill("sealed-global", 0, sealed_globals);
    fill("sealed-table", 0, table);
    require(!mprotect(table, PAGE, PROT_READ) && !mprotect(sealed_globals, PAGE, PROT_READ));

    /* A third of the stacks are cut from one mapping, which has a guard below it. */
    char *pool = map((threads + 1) * STACK_SIZE);
    mprotect(pool, STACK_SIZE, PROT_NONE);
    for (uintptr_t i = 1; i < threads; i++) {
        run_on(i % 3 ? NULL : pool + i / 3 * STACK_SIZE, hold, (void *)i, &thread);
        sem_wait(&ready);
    }
    run_on(NULL, hold_and_end, NULL, &thread);
    pthread_join(thread, NULL);
    hold(NULL);
    return 0;
}
