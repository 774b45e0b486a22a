/* Checks scratch blocks while the mode is checking. It owns no memory and has no lock.
 *
 * While tracking, every scratch block is registered with the tracker. That puts the block in visits
 * and snapshots, and gives its size and site when it is freed. The block gets no tag, because a tag
 * must count the same at every level, and the inlined allocations of other levels count nothing.
 *
 * In each function, `caller` is the SUMAC_CALLER of the function that the game called. */
#pragma once

#include "../common/misuse.h"

#include <sumac/scratch.h>

/* These do nothing without AddressSanitizer. */
void checks_poison(void *start, size_t size);
void checks_unpoison(void *start, size_t size);

/* Fills and registers a new block, which may be NULL, and returns it. This can run the game's
 * hooks, so the caller must hold no lock. */
void *checks_on_alloc(void *block, size_t size, const void *caller);

/* Unregisters, fills and poisons all blocks in a range, before the range is reused. This can run
 * the game's hooks too. */
void checks_on_release(void *start, size_t size);

/* Returns the first byte in the range that has been written since checks_on_release, or NULL. */
const char *checks_find_write(const char *start, size_t size);

/* Whether dead scratch memory must be zeroed. That is so while leaks are tracked but the engine is
 * not filling freed memory. The scan for lost blocks treats whole chunks as roots, so old pointers
 * in them would make lost blocks seem held. */
static inline bool checks_want_wiping(void) {
    return !mode_is_checking() && sumac_get_tracking() >= SUMAC_TRACK_LEAKS;
}

/* Zeroes the range. Pages that are zero already are not written, since they may never have been
 * touched. */
void checks_wipe(char *start, size_t size);

/* The unchecked operations of one kind of scratch memory. A bump_arena embeds this struct. `free`
 * and `resize` fail unless `holds` would return true. */
struct scratch_kind {
    const char *name;
    bool per_thread;
    bool (*holds)(struct scratch_kind *self, const void *block, size_t size);
    bool (*free)(struct scratch_kind *self, void *block, size_t size);
    bool (*resize)(struct scratch_kind *self, void *block, size_t size, size_t new_size);
};

/* These check the block and its size, report what is wrong, and then run the kind's operation. */
void checks_free(struct scratch_kind *kind, void *block, size_t size, const void *caller);
bool checks_resize(struct scratch_kind *kind, void *block, size_t size, size_t new_size,
                   const void *caller);

/* The bytes that a block takes. Under AddressSanitizer a block is followed by a granule that stays
 * poisoned, since an overrun would otherwise land in the next block unnoticed. `size` is at most
 * LARGEST_SIZE. */
static inline size_t checks_footprint(size_t size, size_t granule) {
    return round_up(size, granule) + (mode_keeps_blocks_apart() && size ? granule : 0);
}

/* The usable size of a block. While checking, the rest of its last granule is out of bounds. */
static inline size_t checks_capacity(size_t size, size_t granule) {
    return mode_is_checking() ? size : round_up(size, granule);
}

/* The `capacity` operation of the stack, temp and frame allocators. */
size_t checks_bump_capacity(sumac_allocator *self, void *block, size_t size);

/* Reports the misuse of a scratch block. Either site may be SUMAC_NO_SITE. */
#define CHECKS_REPORT(caller, allocated_at, newest_at, ...)                                        \
    misuse_report(                                                                                 \
        caller,                                                                                    \
        (struct sumac_labelled_site[]){{"allocated at", allocated_at},                             \
                                       {"the newest block was allocated at", newest_at}},          \
        2, __VA_ARGS__)

void checks_report_size(const char *name, const void *block, size_t size, size_t claimed,
                        sumac_site allocated_at, const void *caller);

/* Reports a pointer that is not a live block of this kind on this thread. */
void checks_report_invalid(const struct scratch_kind *kind, const void *block, const void *caller);
