/* Tags and their budgets. Tags are numbered from 1 and never go away. Tag 0 means no tag, and
 * counts nothing. Only naming a tag and setting its budget take a lock, tables_lock.
 *
 * A tag has one counter, which every thread changes atomically. Counts kept by each thread would be
 * quicker, but their sum is never known at one instant, so neither the peak nor the crossing of a
 * budget would be exact. */
#pragma once

#include "base/callback.h"
#include "track/core/block.h"
#include "track/threads/thread.h"

enum { TAG_NAME_MAX = 64 };

/* These atomics are relaxed, and publish nothing. */
struct tag_counts {
    _Alignas(CACHE_LINE) _Atomic uint64_t live_bytes;
    _Atomic uint64_t peak_bytes;
    _Atomic uint64_t budget;
};
extern HIDDEN struct tag_counts tag_counts[TAGS_MAX];

/* Another thread may have raised the count, and not yet the peak. */
static inline struct sumac_tag_stats tag_stats_of(struct tag_counts *counts) {
    uint64_t live_bytes = LOAD_RELAXED(counts->live_bytes), peak = LOAD_RELAXED(counts->peak_bytes);
    return (struct sumac_tag_stats){live_bytes, live_bytes > peak ? live_bytes : peak,
                                    LOAD_RELAXED(counts->budget)};
}

/* The callback is set under tables_lock. */
struct tag {
    struct callback_cell callback;
    _Atomic bool warned;
    char name[TAG_NAME_MAX];
};
extern HIDDEN struct tag tag_table[TAGS_MAX];

/* How many tags have been named. It is raised with release once the name is written, which pairs
 * with the acquire in tag_count. */
extern HIDDEN _Atomic uint32_t tags_named;

/* One more than the highest tag. */
uint32_t tag_count(void);
const char *tag_name(uint32_t tag);
struct sumac_tag_stats tag_get_stats(uint32_t tag);

/* Finds or makes a tag; 0 if there is no room for another. */
uint32_t tag_named(const char *name);

void tag_set_budget(uint32_t tag, uint64_t bytes, sumac_budget_fn *callback, void *context);

/* Raises the peak, and tells the game if the budget was passed. Returns `result`, so that a fast
 * path can jump to it. */
void *tag_note_rise(void *result, uint32_t tag, uint64_t before, uint64_t now);

/* Call this and tag_move outside any critical section, since they run the game's callback if the
 * budget is passed. */
ALWAYS_INLINE void *tag_add(void *result, uint32_t tag, uint64_t bytes) {
    struct tag_counts *counts = &tag_counts[tag];
    uint64_t before = ADD_RELAXED(counts->live_bytes, bytes), now = before + bytes;
    bool is_notable =
        now > LOAD_RELAXED(counts->peak_bytes) || LOAD_RELAXED(counts->budget) - before < bytes;
    return UNLIKELY(is_notable) ? tag_note_rise(result, tag, before, now) : result;
}

ALWAYS_INLINE void tag_subtract(uint32_t tag, uint64_t bytes) {
    atomic_fetch_sub_explicit(&tag_counts[tag].live_bytes, bytes, memory_order_relaxed);
}

/* Subtracts `from` from its tag's count, and adds `to` to its own. Either may be NULL. */
void tag_move(const struct block *from, const struct block *to);
