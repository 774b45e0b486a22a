/* The router, which gives each thread five allocators, and the memory system around it. Nothing
 * needs setting up: a thread gets the defaults at its first call and is cleaned up when it ends.
 * The default heap slot is malloc, so it follows sumac_set_heap. The other four never do. */
#ifndef SUMAC_ROUTER_H
#define SUMAC_ROUTER_H

#include <sumac/allocator.h>

SUMAC_BEGIN_C

enum sumac_slot {
    SUMAC_SLOT_HEAP,   /* long-lived blocks, freed by any thread */
    SUMAC_SLOT_TEMP,   /* freed within a scope by the same thread, mostly last in, first out */
    SUMAC_SLOT_STACK,  /* strictly last in, first out; <sumac/scratch.h> has the inlined form */
    SUMAC_SLOT_SOLVER, /* large contiguous scratch, shared by all threads */
    SUMAC_SLOT_DEBUG,  /* tools' own memory, left out of statistics and dumps */
};

/* The calling thread's allocator for a slot. Sumac's own allocators are never destroyed, and its
 * temp and stack allocators always work on the memory of the thread that calls them. */
SUMAC_API sumac_allocator *sumac_router_get(enum sumac_slot slot);

/* Replaces one of the calling thread's allocators; NULL restores the default. A block must still
 * be freed by the allocator that made it. A new stack allocator gets the calls of
 * sumac_stack_alloc, and marks release those blocks. Returns false, with a message, if the
 * allocator lacks a required operation or the slot is the stack and that is not empty. */
SUMAC_API bool sumac_router_set(enum sumac_slot slot, sumac_allocator *allocator);

/* An allocator over one heap of <sumac/heaps.h>, whichever heap the thread has set. NULL is the
 * default heap. Keep the struct for as long as its `base` is in use; it needs no cleaning up. */
struct sumac_heap_allocator {
    sumac_allocator base;
    struct sumac_heap *heap;
};
SUMAC_API struct sumac_heap_allocator sumac_make_heap_allocator(struct sumac_heap *heap);

/* Whatever is left zero has its default. Later releases add fields only at the end. */
struct sumac_memory_config {
    /* What every thread's router starts with. They must be thread-safe. */
    sumac_allocator *heap;
    sumac_allocator *solver;
    sumac_allocator *debug;

    /* What each kind of scratch memory reserves at first. It grows when it runs out. */
    size_t stack_size;  /* for each thread; 256 KB */
    size_t temp_size;   /* for each thread; 256 KB */
    size_t frame_size;  /* 1 MB */
    size_t solver_size; /* 4 MB */
};

/* Sets the defaults, and reserves frame and solver memory and the calling thread's scratch. Call
 * it before other threads use the engine. `config` may be NULL; pass sizeof *config. Returns
 * false, with a message and nothing changed, if the configuration is wrong or memory ran out. */
SUMAC_API bool sumac_memory_init(const struct sumac_memory_config *config, size_t size);

/* Quits the calling thread, gives back frame and solver memory and restores the defaults. Call it
 * once other threads have stopped using the engine. */
SUMAC_API void sumac_memory_quit(void);

/* A thread has a persistent part, its router, and a temporary part, its stack and temp memory.
 * Init reserves both now instead of at first use, and returns false if memory ran out. */
SUMAC_API bool sumac_thread_init(void);

/* Gives back the temporary part and the thread's heap cache, for a worker that has finished its
 * jobs. Blocks that are still alive stay valid, and with track=full, temp ones are reported. */
SUMAC_API void sumac_thread_sleep(void);

/* Gives back both parts, live blocks included, as the end of the thread would. */
SUMAC_API void sumac_thread_quit(void);

enum sumac_collect {
    SUMAC_COLLECT_THREAD = 1, /* the calling thread's unused scratch and heap cache */
    SUMAC_COLLECT_SHARED = 2, /* unused frame and solver memory, and free memory in the heap */
    SUMAC_COLLECT_ALL = 3,
};

/* Gives back cached memory, as between levels. Live blocks are never touched. */
SUMAC_API void sumac_memory_collect(enum sumac_collect what);

/* Ends the frame. It drains the calling thread's outermost autorelease pool, runs the asset
 * caches and then the collector, releases all threads' frame memory whose last frame this is, and
 * gives the heap about `housekeeping_ns` to purge in. No thread may be using that memory meanwhile,
 * or allocating for a single frame. */
SUMAC_API void sumac_end_frame(uint64_t housekeeping_ns);

SUMAC_END_C

#endif
