/* The router, which gives each thread five allocators, and the calls that run the engine's memory.
 * Link libsumac-engine, and call sumac_end_frame once a frame. Nothing else needs setting up: a
 * thread gets the defaults at its first call, and is cleaned up when it ends.
 *
 *     If the block...                                      use
 *     dies before the function returns, newest first       the stack slot, or <sumac/scratch.h>
 *     dies within a scope or job in any order, or grows    the temp slot
 *     is needed until this frame or a later one ends       frame memory, in <sumac/scratch.h>
 *     is large, and is needed again in the next step       the solver slot
 *     outlives the frame, or you are not sure              the heap slot
 *     belongs to a profiler or an overlay                  the debug slot
 *
 * <sumac/allocator.h> has the calls that allocate, and <sumac/memory.hpp> has the C++ classes.
 * <sumac/ref.h>, <sumac/assets.h> and <sumac/gc.h> are three ways to decide when to free.
 *
 * Stack, temp, frame and solver memory are together called scratch. Scratch grows when it runs out,
 * and keeps what it grew to until it is collected. So NULL means that the heap is exhausted. Before
 * an allocation fails, it collects the calling thread's idle scratch and the shared scratch, and
 * asks the low-memory callback. Stack and temp memory belong to the thread, so a fiber that may
 * resume on another thread must not hold them while it is suspended.
 *
 * The default heap slot is malloc, so it follows sumac_set_heap. Nothing else in the engine does,
 * so destroying a heap takes none of the engine's memory. A tag counts the heap slot's blocks,
 * collected objects and assets. It does not count scratch, the debug slot or the engine's tables.
 *
 * The engine checks for these mistakes if the level is `full` when the game first uses it. A report
 * has the sites of the allocation and of the mistake, and then the option on_error applies.
 *
 *     Mistake                          At the level `full`            Otherwise
 *     stack free out of order          reported                       the space comes back later
 *     temp block alive at frame end    reported                       it stays valid
 *     wrong size                       reported; true size is used    may corrupt scratch
 *     free on the wrong thread         reported                       refused, with a message
 *     scratch freed twice              reported, unless reused        the same, without sites
 *     write to released frame memory   reported within 3 frames       undefined
 *     other use after release          reads SUMAC_FILL_FREED         undefined
 *
 * At `full`, scratch blocks are also tracked, so visits and snapshots show each one. Frame blocks
 * cannot leak, so dumps leave them out. At `leaks`, dead scratch is zeroed, so that its old
 * pointers hide no leak.
 *
 * In a game that is built with AddressSanitizer, all scratch outside live blocks is poisoned. The
 * engine need not be rebuilt. A gap of 16 bytes, or 256 in solver memory, follows each block and
 * counts in the statistics. A frame's memory is held back for 3 frames, and a freed block stays
 * poisoned until it is reused. Under ASan and at `full`, every stack and frame call takes the slow
 * path. */
#ifndef SUMAC_ROUTER_H
#define SUMAC_ROUTER_H

#include <sumac/allocator.h>

SUMAC_BEGIN_C

/* The five allocators that each thread has. */
enum sumac_slot {
    SUMAC_SLOT_HEAP,   /* long-lived blocks, which any thread may free */
    SUMAC_SLOT_TEMP,   /* freed by the same thread, in any order, before the frame ends */
    SUMAC_SLOT_STACK,  /* freed by the same thread, newest first; see <sumac/scratch.h> */
    SUMAC_SLOT_SOLVER, /* large contiguous blocks, which any thread may free */
    SUMAC_SLOT_DEBUG,  /* a tool's own blocks, which are in no dump, tag or heap statistic */
};

/* Returns the calling thread's allocator for a slot, or NULL if `slot` is not one. Sumac's own
 * allocators are never destroyed. Its temp and stack allocators always use the memory of the thread
 * that calls them, even if another thread fetched the pointer. */
SUMAC_API sumac_allocator *sumac_router_get(enum sumac_slot slot);

/* Replaces one of the calling thread's allocators. NULL restores the default. A block must still be
 * freed by the allocator that made it. If the stack slot is replaced, sumac_stack_alloc uses the
 * new allocator, and marks release its blocks.
 *
 * Returns false, with a message, if the allocator lacks a required operation, if memory ran out, or
 * if the slot is the stack and the stack is not empty. */
SUMAC_API bool sumac_router_set(enum sumac_slot slot, sumac_allocator *allocator);

/* An allocator that always uses one heap of <sumac/heaps.h>, whichever heap the thread has set. Put
 * its `base` in a slot, and keep the struct for as long as `base` is in use. It needs no cleaning
 * up. */
struct sumac_heap_allocator {
    sumac_allocator base;
    struct sumac_heap *heap;
};

/* Returns an allocator over `heap`, or over the default heap if `heap` is NULL. */
SUMAC_API struct sumac_heap_allocator sumac_make_heap_allocator(struct sumac_heap *heap);

/* The settings for sumac_memory_init. A field that is left zero has its default. Later releases add
 * fields only at the end. */
struct sumac_memory_config {
    /* The allocators that every thread's router starts with. They must be thread-safe. */
    sumac_allocator *heap;
    sumac_allocator *solver;
    sumac_allocator *debug;

    /* The bytes that each kind of scratch reserves at first. It grows when it runs out. */
    size_t stack_size;  /* for each thread; the default is 256 KB */
    size_t temp_size;   /* for each thread; the default is 256 KB */
    size_t frame_size;  /* the default is 1 MB */
    size_t solver_size; /* the default is 4 MB */
};

/* Optional. Sets the default allocators and sizes, and reserves frame memory, solver memory and the
 * calling thread's scratch. Call it before other threads use the engine. `config` may be NULL;
 * otherwise pass sizeof *config. Returns false, with a message and with nothing changed, if the
 * configuration is wrong or memory ran out. */
SUMAC_API bool sumac_memory_init(const struct sumac_memory_config *config, size_t size);

/* Optional. Calls sumac_thread_quit, gives back frame and solver memory, and restores the default
 * configuration. Call it only after other threads have stopped using the engine. */
SUMAC_API void sumac_memory_quit(void);

/* Optional. Sets up the calling thread's router and reserves its stack and temp memory now, instead
 * of at first use. Returns false if memory ran out. */
SUMAC_API bool sumac_thread_init(void);

/* For a worker that has run out of jobs. Gives back the thread's unused stack and temp memory and
 * its heap cache, and keeps its router. Live blocks stay valid. At the level `full`, live temp
 * blocks are reported. */
SUMAC_API void sumac_thread_sleep(void);

/* Optional, since the end of a thread does the same. Resets the calling thread's router, and gives
 * back all of its stack and temp memory, live blocks included. */
SUMAC_API void sumac_thread_quit(void);

/* What sumac_memory_collect gives back. */
enum sumac_collect {
    SUMAC_COLLECT_THREAD = 1, /* the calling thread's unused scratch and heap cache */
    SUMAC_COLLECT_SHARED = 2, /* unused frame and solver memory, and free memory in the heap */
    SUMAC_COLLECT_ALL = 3,
};

/* Gives back cached memory, as between levels. Live blocks are never touched. */
SUMAC_API void sumac_memory_collect(enum sumac_collect what);

/* Ends the frame. Call it once a frame. In order, it:
 *
 *   1. drains the calling thread's outermost autorelease pool;
 *   2. updates the asset caches that this thread created;
 *   3. runs the collector, if this is the collector's thread;
 *   4. at the level `full`, reports this thread's live temp blocks;
 *   5. releases every thread's frame memory whose last frame this is;
 *   6. calls sumac_mark_frame and sumac_housekeep(housekeeping_ns).
 *
 * Meanwhile no thread may use the frame memory that is being released, or allocate frame memory
 * that lasts for a single frame. A call from inside one of these steps does nothing. */
SUMAC_API void sumac_end_frame(uint64_t housekeeping_ns);

SUMAC_END_C

#endif
