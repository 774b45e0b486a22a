/* The one pass that gives memory back. It goes through three stages:
 *
 * 1. It takes the caches of threads that have ended or are idle, which frees blocks. It flushes
 *    them if their owner is gone or is the caller, and otherwise steals from them.
 * 2. It collects remote frees, and cuts the free granules out of slabs, which frees spans.
 * 3. It purges the free spans that have waited for purge_delay, and unmaps the clean ends of pages.
 *
 * A pass moves in short steps, and holds no lock between them. Any thread can take the steps, and
 * passes with different causes may be under way at once. Call these functions with no lock held. */
#pragma once

#include "heap/backend/purge.h"
#include "heap/local/steal.h"

enum pass_cause {
    /* Time has passed. The pass leaves alone what has been used lately, and skips what is
     * locked. */
    PASS_TIMED,
    /* The heap is growing. The pass has only stage 2, and cuts the slabs that are half free,
     * whatever their age. */
    PASS_GROWTH,
    /* The game asked for a trim, or an allocation would otherwise fail. The pass takes everything,
     * whatever its age, and waits briefly for each lock. */
    PASS_TRIM,
};

struct pass {
    enum pass_cause cause;
    enum { STAGE_DONE, STAGE_CACHES, STAGE_SLABS, STAGE_ARENAS } stage;
    bool unsettled; /* it has seen something that will need another timed pass */
    bool purged;

    struct thread_heap *heap; /* the thread heap that the pass has reached */
    bool has_inbox;           /* it has taken that heap's inbox */
    size_t slabs_left;        /* how many of that heap's changed slabs are left to look at */
    struct steal steal;
    struct purge_pass purge;
};

void pass_start(struct pass *pass, enum pass_cause cause);

/* Takes one step, and returns whether there are more. */
bool pass_step(struct pass *pass);

/* The time from one timed pass to the next is age_tick_ms, but at most LONGEST_PERIOD_MS. Without
 * that bound, a long purge_delay would leave the budget for caches with threads that sleep. */
enum { LONGEST_PERIOD_MS = 250 };
uint64_t pass_period_ms(void);

/* Flushes a locked thread heap's bins, outboxes and span cache. The caller must be its owner, or
 * the owner must be gone. */
void pass_flush_caches(struct thread_heap *heap);
