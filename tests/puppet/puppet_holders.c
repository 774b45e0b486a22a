#include "puppet.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

void *volatile g_cache;
static void *volatile g_interior, *volatile g_texts[4], *volatile g_protected;
static _Thread_local void *volatile in_tls;
static sem_t ready;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point. */
static void **holding(size_t size, void *held) {
    void **block = calloc(1, size);
    block[1] = held;
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

/* Wipes the addresses that calls have left below the stack pointer. */
NOINLINE static void scrub_stack(void) {
    char below[32 * 1024];
    explicit_bzero(below, sizeof below);
}

static void *hold_in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "holder");
    in_tls = holding(1005, NULL);
    void *volatile on_stack = holding(1006, NULL);
    sem_post(&ready);
    while (on_stack) pause();
    return unused;
}

static void *lose_blocks(void *unused) {
    holding(2001, holding(2002, NULL));
    void **ring = holding(2003, NULL);
    ((void *volatile *)ring)[1] = holding(2004, ring);
    void *volatile freed = holding(64, holding(2005, NULL));
    free(freed);
    return unused;
}

static void *hold_blocks(void *mapping) {
    void *last = holding(1003, NULL);
    void **first = holding(1001, holding(1002, last));
    first[2] = holding(1010, holding(1011, last)); /* a longer way to the same block */
    first[0] = (void *)&g_cache;                   /* as a vtable pointer does */
    g_cache = first;
    g_interior = (char *)holding(1004, NULL) + 500;
    *(void **)mapping = holding(1007, NULL);
    sumac_mark_forever(holding(1008, holding(1009, NULL)));
    return NULL;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

/* On a stack that is then unmapped, so that no stray address of a block remains. */
static void run_without_trace(void *(*run)(void *), void *argument) {
    enum { SIZE = 256 * 1024 };
    void *stack = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, SIZE);
    if (pthread_create(&thread, &attributes, run, argument) != 0) abort();
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    munmap(stack, SIZE);
}

static long start_and_await(void *(*run)(void *)) {
    pthread_t thread;
    sem_init(&ready, 0, 0);
    return pthread_create(&thread, NULL, run, NULL) || sem_wait(&ready);
}

/* With a number, another thread holds blocks too. */
long make_holders(struct order order) {
    run_without_trace(lose_blocks, NULL);
    run_without_trace(hold_blocks,
                      mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return order.number ? start_and_await(hold_in_thread) : 0;
}

NOINLINE static uintptr_t disguised_block(void) {
    return ~(uintptr_t)holding(1012, NULL);
}

static volatile bool is_in_register;

static void *spin_with_block(void *unused) {
    uintptr_t disguised = disguised_block();
    scrub_stack();
    sem_post(&ready);
    __asm__ volatile("" : "+r"(disguised));
    for (uintptr_t address = ~disguised;; is_in_register = true)
        __asm__ volatile("" : "+r"(address));
    return unused;
}

long hold_in_register(struct order order) {
    (void)order;
    if (start_and_await(spin_with_block)) return -1;
    while (!is_in_register) usleep(1000);
    return 0;
}

long make_texts(struct order order) {
    (void)order;
    g_texts[0] = strcpy(calloc(1, 3001), "textures/grass.png");
    g_texts[1] = holding(3002, strdup("sounds/d\xc3\xb6r.ogg"));
    g_texts[2] = holding(3003, "a literal");
    g_texts[3] = malloc(3004);
    return 0;
}

/* A block that cannot be read, as with a fiber's guard page, and memory that a fork lacks. */
long protect_block(struct order order) {
    (void)order;
    size_t page = (size_t)getpagesize();
    char *block = g_protected = aligned_alloc(page, 4 * page);
    return mprotect(block, page, PROT_NONE) || madvise(block + 2 * page, page, MADV_DONTFORK);
}
