/* The router, and the calls that concern the whole memory system. */
#include "../common/base.h"
#include "../common/frame_stages.h"
#include "heap.h"
#include "solver.h"
#include "stack.h"
#include "temp.h"

#include <pthread.h>

/* No lock guards these, because they change only while one thread is using the engine. */
static struct sumac_memory_config current_config;
static sumac_allocator *defaults[SLOTS] = {&heap_allocator, &temp_allocator, &stack_allocator,
                                           &solver_allocator, &debug_allocator};

static __thread bool is_ending_frame;

static bool refuse(const char *call, const char *why) {
    fprintf(stderr, "sumac: %s: %s\n", call, why);
    return false;
}

static void collect_shared(void) {
    frame_pool_collect();
    solver_collect();
}

static void collect_scratch(void) {
    thread_collect();
    collect_shared();
}

static void before_fork(void) {
    frame_pool_lock();
    solver_lock();
}

static void after_fork(void) {
    solver_unlock();
    frame_pool_unlock();
}

/* The priority puts this after libsumac's constructors and before the game's in a static link. */
__attribute__((constructor(102))) static void install_hooks(void) {
    sumac_begin_internal();
    pthread_atfork(before_fork, after_fork, after_fork);
    sumac_end_internal();
    sumac_add_reclaimer(collect_scratch);
}

sumac_allocator *sumac_router_get(enum sumac_slot slot) {
    if ((unsigned)slot >= SLOTS) return NULL;
    sumac_allocator *replacement = thread_peek()->slots[slot];
    return replacement ? replacement : defaults[slot];
}

#define INCOMPLETE "the allocator's ops need struct_size, alloc and free"

/* Whether the allocator has the required operations. NULL, which asks for the default, is
 * accepted. */
static bool is_complete(const sumac_allocator *allocator) {
    if (!allocator) return true;
    const struct sumac_allocator_ops *ops = allocator->ops;
    return ops && ops->struct_size >= offsetof(struct sumac_allocator_ops, capacity) &&
           ops->alloc && ops->free;
}

bool sumac_router_set(enum sumac_slot slot, sumac_allocator *allocator) {
    if ((unsigned)slot >= SLOTS) return refuse(__func__, "no such slot; use a SUMAC_SLOT_ name");
    if (!is_complete(allocator)) return refuse(__func__, INCOMPLETE);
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

static void apply_config(struct sumac_memory_config config) {
    static const struct first_sizes usual = DEFAULT_FIRST_SIZES;
    current_config = config;
    defaults[SUMAC_SLOT_HEAP] = config.heap ? config.heap : &heap_allocator;
    defaults[SUMAC_SLOT_SOLVER] = config.solver ? config.solver : &solver_allocator;
    defaults[SUMAC_SLOT_DEBUG] = config.debug ? config.debug : &debug_allocator;
    first_sizes.stack = config.stack_size ? config.stack_size : usual.stack;
    first_sizes.temp = config.temp_size ? config.temp_size : usual.temp;
    first_sizes.frame = config.frame_size ? config.frame_size : usual.frame;
    first_sizes.solver = config.solver_size ? config.solver_size : usual.solver;
}

static bool reserve(void) {
    thread_collect();
    return sumac_thread_init() && frame_pool_reserve() &&
           (defaults[SUMAC_SLOT_SOLVER] != &solver_allocator || solver_reserve());
}

bool sumac_memory_init(const struct sumac_memory_config *config, size_t size) {
    struct sumac_memory_config wanted;
    if (config && size < offsetof(struct sumac_memory_config, solver_size) + sizeof(size_t))
        return refuse(__func__, "the size is too small; pass sizeof *config");
    if (!versioned_read(&wanted, sizeof wanted, config, size))
        return refuse(__func__, "the configuration needs a later libsumac-engine");
    if (!is_complete(wanted.heap) || !is_complete(wanted.solver) || !is_complete(wanted.debug))
        return refuse(__func__, INCOMPLETE);

    struct sumac_memory_config before = current_config;
    apply_config(wanted);
    if (reserve()) return true;
    apply_config(before);
    collect_scratch();
    return refuse(__func__, "out of memory; configure smaller sizes");
}

void sumac_memory_quit(void) {
    sumac_thread_quit();
    for (int i = 0; i < SUMAC_MOST_FRAMES; i++) frame_pool_release(SUMAC_CALLER);
    apply_config((struct sumac_memory_config){0});
    sumac_memory_collect(SUMAC_COLLECT_ALL);
}

void sumac_memory_collect(enum sumac_collect what) {
    if (what & SUMAC_COLLECT_THREAD) {
        thread_collect();
        sumac_collect_thread();
    }
    if (what & SUMAC_COLLECT_SHARED) {
        collect_shared();
        sumac_trim();
    }
}

/* This is a cleanup handler, so that it also runs when one of the game's destructors throws. */
static void stop_ending_frame(const bool *started) {
    is_ending_frame = !*started;
}

void sumac_end_frame(uint64_t housekeeping_ns) {
    if (is_ending_frame) return;
    __attribute__((cleanup(stop_ending_frame), unused)) bool started = is_ending_frame = true;
    frame_stages_run();
    thread_report_live_temp("at the end of the frame", SUMAC_CALLER);
    thread_wipe_if_wanted();
    frame_pool_release(SUMAC_CALLER);
    sumac_mark_frame();
    sumac_housekeep(housekeeping_ns);
}
