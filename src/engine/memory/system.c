/* The router, and the calls that concern the whole memory system. */
#include "system.h"

#include "heap.h"
#include "solver.h"
#include "temp.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sumac/extend.h>
#include <sumac/heap.h>

#define DEFAULT_CONFIG                                                                             \
    {                                                                                              \
        .heap = &heap_allocator, .solver = &solver_allocator, .debug = &debug_allocator,           \
        .stack_size = 256 * KB, .temp_size = 256 * KB, .frame_size = 1 * MB,                       \
        .solver_size = 4 * MB,                                                                     \
    }

static const struct sumac_memory_config default_config = DEFAULT_CONFIG;
struct sumac_memory_config system_config = DEFAULT_CONFIG;

static bool refuse(const char *call, const char *why) {
    fprintf(stderr, "sumac: %s: %s\n", call, why);
    return false;
}

static void collect_shared(void) {
    frame_collect();
    solver_collect();
}

static void collect_scratch(void) {
    thread_collect();
    collect_shared();
}

static void before_fork(void) {
    frame_lock();
    solver_lock();
}

static void after_fork(void) {
    solver_unlock();
    frame_unlock();
}

static void install_hooks(void) {
    sumac_begin_internal();
    pthread_atfork(before_fork, after_fork, after_fork);
    sumac_end_internal();
    sumac_add_reclaimer(collect_scratch);
}

void system_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
}

sumac_allocator *sumac_router_get(enum sumac_slot slot) {
    static sumac_allocator *const temp = &temp_allocator;
    static sumac_allocator *const stack = &stack_allocator;
    static sumac_allocator *const *const defaults[SLOTS] = {
        &system_config.heap, &temp, &stack, &system_config.solver, &system_config.debug};
    if ((unsigned)slot >= SLOTS) return NULL;
    sumac_allocator *replacement = thread_peek()->slots[slot];
    return replacement ? replacement : *defaults[slot];
}

#define INCOMPLETE "the allocator's ops need struct_size, alloc and free"

static bool is_complete(const sumac_allocator *allocator) {
    const struct sumac_allocator_ops *ops = allocator->ops;
    return ops && ops->struct_size >= offsetof(struct sumac_allocator_ops, capacity) &&
           ops->alloc && ops->free;
}

bool sumac_router_set(enum sumac_slot slot, sumac_allocator *allocator) {
    if ((unsigned)slot >= SLOTS) return refuse(__func__, "no such slot; use a SUMAC_SLOT_ name");
    if (allocator && !is_complete(allocator)) return refuse(__func__, INCOMPLETE);
    if (allocator == sumac_router_get(slot)) return true;
    if (slot == SUMAC_SLOT_STACK && allocator == &stack_allocator) allocator = NULL;
    if (allocator == thread_peek()->slots[slot]) return true;

    struct thread *thread = thread_get();
    if (!thread) return refuse(__func__, "out of memory");
    if (slot != SUMAC_SLOT_STACK)
        thread->slots[slot] = allocator;
    else if (!stack_route(thread, allocator))
        return refuse(__func__, "the stack is not empty; free its blocks before replacing it");
    return true;
}

/* Returns false if the caller, built with a later header, has set a field that is unknown here. */
static bool read_config(struct sumac_memory_config *into, const void *from, size_t size) {
    *into = (struct sumac_memory_config){0};
    if (!from) size = 0;
    if (size) memcpy(into, from, smaller(size, sizeof *into));
    for (size_t i = sizeof *into; i < size; i++)
        if (((const char *)from)[i]) return false;
    if (!into->heap) into->heap = default_config.heap;
    if (!into->solver) into->solver = default_config.solver;
    if (!into->debug) into->debug = default_config.debug;
    if (!into->stack_size) into->stack_size = default_config.stack_size;
    if (!into->temp_size) into->temp_size = default_config.temp_size;
    if (!into->frame_size) into->frame_size = default_config.frame_size;
    if (!into->solver_size) into->solver_size = default_config.solver_size;
    return true;
}

static bool reserve(void) {
    thread_collect();
    return sumac_thread_init() && frame_reserve() &&
           (system_config.solver != &solver_allocator || solver_reserve());
}

bool sumac_memory_init(const struct sumac_memory_config *config, size_t size) {
    struct sumac_memory_config wanted;
    if (config && size < offsetof(struct sumac_memory_config, solver_size) + sizeof(size_t))
        return refuse(__func__, "the size is too small; pass sizeof *config");
    if (!read_config(&wanted, config, size))
        return refuse(__func__, "the configuration needs a later libsumac-engine");
    if (!is_complete(wanted.heap) || !is_complete(wanted.solver) || !is_complete(wanted.debug))
        return refuse(__func__, INCOMPLETE);

    struct sumac_memory_config before = system_config;
    system_config = wanted;
    if (reserve()) return true;
    system_config = before;
    collect_scratch();
    return refuse(__func__, "out of memory; configure smaller sizes");
}

void sumac_memory_quit(void) {
    sumac_thread_quit();
    frame_release();
    system_config = default_config;
    sumac_memory_collect(SUMAC_COLLECT_ALL);
}

void sumac_memory_collect(enum sumac_collect what) {
    system_start();
    if (what & SUMAC_COLLECT_THREAD) {
        thread_collect();
        sumac_collect_thread();
    }
    if (what & SUMAC_COLLECT_SHARED) {
        collect_shared();
        sumac_trim();
    }
}
