/* The heap, as the layers above see it. Every call is thread-safe, leaves errno alone and never
 * calls malloc. Blocks have no header, and the heap keeps nothing in a block, free or live,
 * although a free block reads as zero once it is purged. */
#pragma once

#include "heap/backend/partition.h"
#include "heap/local/heap_table.h"
#include "os/threads/background_thread.h"

#define HEAP_ALIGNMENT ((size_t)16)

/* Call once, after the options are loaded and before anything else here. `on_detach` may be NULL.
 * It runs on a thread that is ending, just before the thread gives up its thread heaps. */
void heap_start(void (*on_detach)(void));

/* A block of at least `size` bytes, or NULL when memory is exhausted, or the heap is at its limit,
 * even after every cache that can be reached was emptied. `alignment` is a power of two, and `form`
 * is enum block_form. heap/fast.h has inline forms of allocating and freeing. */
void *heap_alloc_from(struct heap *heap, enum partition partition, size_t size, size_t alignment,
                      unsigned form);

struct thread_heap;

/* One attempt at a block above SMALL_MAX, from the thread's own part of the default heap. */
void *heap_try_alloc_large(struct thread_heap *heap, size_t size);

/* Zeroes bytes of a live block. Like BLOCK_CLEARED, it zeroes only what has been written, so memory
 * that nobody touched stays out of RSS. A compact block of over 4 KB needs neither the first time
 * that its slab gives it out: it is zero, header and all. */
void heap_clear(void *block, size_t from, size_t to);

static inline void *heap_alloc(size_t size) {
    return heap_alloc_from(&default_heap, PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_PLAIN);
}

/* The shortcut is malloc's way to a plain block, in heap/fast.h. This sets it for every thread, and
 * it starts closed. When it is counted, it fails for a block that may pass the thread's next
 * sample. */
enum shortcut { SHORTCUT_CLOSED, SHORTCUT_COUNTED, SHORTCUT_FREE };
void heap_set_shortcut(enum shortcut shortcut);

/* Gives the thread heaps that are made from now on addresses that no block has had. That is not
 * done if memory is limited, reserved or never purged, since the old memory is then needed again.
 */
void heap_use_new_addresses(void);

/* Counts a block that the shortcut has not, and says whether it passes the next sample. `draw_gap`
 * gives the bytes from one sample to the next. Each partition of each heap has its own countdown.
 */
bool heap_count_towards_sample(struct heap *of, enum partition partition, size_t size,
                               int64_t (*draw_gap)(void));

/* Returns false, having done nothing, if the pointer is not in any of the heap's pages. */
bool heap_free(void *block);

/* For a small block, on a thread that may never call the heap again and so need no thread heap. */
void heap_free_without_attaching(void *block);

/* Resizes without copying: in place, or, if may_move, by moving a huge block's page. Returns the
 * block, or NULL with nothing changed, which may also mean that a copy would be better. */
void *heap_resize(void *block, size_t size, bool may_move);

/* Copies bytes to within the first granule of a new block. A huge block that is mostly untouched
 * stays so. */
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

/* Gives the calling thread's cached blocks and spans back to the arenas. */
void heap_collect_thread(void);

/* Empties the caches, and gives all free memory to the kernel. Returns whether there was any.
 */
bool heap_trim(void);

/* Does the purging that is due, for about this long at most. */
void heap_housekeep(uint64_t budget_ns);

/* For a thread of Sumac's own. The step does a little prefaulting or purging, and says when there
 * will be more. Call the other before the process has a second thread. */
struct background_plan heap_background_step(void);
void heap_expect_threads(void);

/* How long until the memory that is free now will have been purged; 0 if there is little. */
uint64_t heap_purge_backlog_ms(void);

/* The heap's part of a pause that takes other things too. See os/threads/pause.h. */
bool heap_lock_all(uint64_t limit_ns);
void heap_unlock_all(void);

/* Pause the heap around a fork, unless it is paused already. */
void heap_before_fork(void);
void heap_after_fork(bool in_child);
