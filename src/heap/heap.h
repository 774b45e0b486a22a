/* The heap, as the layers above see it. Every call is thread-safe, leaves errno alone and never
 * calls malloc. Blocks have no header, and the heap keeps nothing in a block, free or live. A free
 * block reads as zero once it is purged.
 *
 * No call waits for another thread, except during a pause. A garbage collector may stop a thread at
 * any instruction and then allocate, and an audio thread must not sleep behind a worker. A trim or
 * a call for statistics waits briefly for each lock, and then goes on without it. */
#pragma once

#include "heap/backend/partition.h"
#include "heap/local/heap_table.h"
#include "os/threads/background_thread.h"

#define HEAP_ALIGNMENT ((size_t)16)

/* Call once, after the options are loaded and before anything else here. `on_detach` may be NULL.
 * It runs on a thread that is ending, just before the thread gives up its thread heaps. */
void heap_start(void (*on_detach)(void));

/* Returns a block of at least `size` bytes. Returns NULL if memory is exhausted or the heap is at
 * its limit, even after a trim. `alignment` is a power of two, and `form` is a set of enum
 * block_form. heap/fast.h has inline forms of allocating and freeing. */
void *heap_alloc_from(struct heap *heap, enum partition partition, size_t size, size_t alignment,
                      unsigned form);

struct thread_heap;

/* One attempt at a block above SMALL_MAX, from the thread's own part of the default heap. */
void *heap_try_alloc_large(struct thread_heap *heap, size_t size);

/* Zeroes the bytes [from, to) of a live block. Like BLOCK_CLEARED, it zeroes only what has been
 * written, so memory that nobody touched stays out of RSS. A compact block of over 4 KB needs no
 * clearing the first time that its slab gives it out, since it is all zero then, its header
 * included. */
void heap_clear(void *block, size_t from, size_t to);

static inline void *heap_alloc(size_t size) {
    return heap_alloc_from(&default_heap, PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_PLAIN);
}

/* The shortcut is malloc's fast path to a plain block, in heap/fast.h. This sets it for every
 * thread. It starts closed, and then always fails. When it is free, it serves any small size. When
 * it is counted, it fails for a block that may pass the thread's next sample. */
enum shortcut { SHORTCUT_CLOSED, SHORTCUT_COUNTED, SHORTCUT_FREE };
void heap_set_shortcut(enum shortcut shortcut);

/* Makes the thread heaps that are created from now on use addresses that no block has had. It does
 * nothing if memory is limited, reserved or never purged, since the old memory must then be
 * reused. It also does nothing if addresses are scarce, as in a 32-bit process, or if nearly every
 * arena has been used already. */
void heap_use_new_addresses(void);

/* Counts a block that did not come by the shortcut, and returns whether it is the next sample.
 * `draw_gap` gives the bytes from one sample to the next. Each thread heap has its own
 * countdown. */
bool heap_count_towards_sample(struct heap *of, enum partition partition, size_t size,
                               int64_t (*draw_gap)(void));

/* Returns false, having done nothing, if the pointer is not in any of the heap's pages. */
bool heap_free(void *block);

/* Frees a small block without giving the thread a thread heap, for a thread that may never call the
 * heap again. */
void heap_free_without_attaching(void *block);

/* Resizes a block without copying it: in place, or, with `may_move`, by moving a huge block's page.
 * Returns the block, or NULL with nothing changed. NULL may also mean that a copy would be
 * better. */
void *heap_resize(void *block, size_t size, bool may_move);

/* Like memcpy. `new_block` must lie within the first granule of a new block. If a huge block is
 * mostly untouched, its copy stays mostly untouched too. */
void heap_copy(void *new_block, const void *old_block, size_t size);

/* The capacity of a live block, or 0 if the pointer is not the heap's. */
size_t heap_block_size(const void *block);

/* Where an arbitrary address lies. Never reads the memory at or around it. */
enum heap_place {
    HEAP_FOREIGN, /* in none of the heap's pages */
    HEAP_UNUSED,  /* in a free span, or in the slack around a span's blocks */
    HEAP_BLOCK,   /* in a large block, or in a slab's block whether live or free */
};
enum heap_place heap_locate(const void *address, struct heap_block *block);

/* Flushes the calling thread's caches and collects its remote frees, which gives its empty slabs
 * and cached spans back to the arenas. */
void heap_collect_thread(void);

/* Takes every thread's caches, and gives free memory to the kernel whatever its age, even with
 * purge_delay=never. It leaves the reserve, the heap's metadata, and prefaulted memory that is a
 * small part of its arena. Returns whether it gave anything back. */
bool heap_trim(void);

/* Carries on the timed pass if it is due, for about `budget_ns` at most. The game's threads then do
 * no slices for LONGEST_PERIOD_MS. */
void heap_housekeep(uint64_t budget_ns);

/* heap_background_step is for a thread of Sumac's own. It does a little prefaulting or purging, and
 * says when there will be more. Call heap_expect_threads before the process has a second thread,
 * while preparing for steals is still quick. */
struct background_plan heap_background_step(void);
void heap_expect_threads(void);

/* How long until the memory that is free now will have been purged; 0 if there is little. */
uint64_t heap_purge_backlog_ms(void);

/* The heap's part of a pause that takes other things too. See os/threads/pause.h. */
bool heap_lock_all(uint64_t limit_ns);
void heap_unlock_all(void);

/* These pause the heap around a fork, unless it is paused already. */
void heap_before_fork(void);
void heap_after_fork(bool in_child);
