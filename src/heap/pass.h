/* The one pass that gives memory back. It goes through three stages:
 *
 *   1. It takes the caches of threads that have ended or are idle, which frees blocks.
 *   2. It collects remote frees, and cuts the free granules out of slabs, which frees spans.
 *   3. It purges the free spans that have waited for purge_delay.
 *
 * A pass moves in short steps, and holds no lock between them. Any thread can take the steps, and
 * passes of different causes may be under way at once. Call these with no lock held. */
#pragma once

#include "heap/backend/purge.h"
#include "heap/local/steal.h"

enum pass_cause {
    /* Time has passed. It leaves alone what has been used lately, and passes over what is locked.
     */
    PASS_TIMED,
    /* The heap is growing. It has only the second stage, and cuts the slabs that are half free
     * whatever their age. */
    PASS_GROWTH,
    /* It takes everything, and waits for locks. */
    PASS_TRIM,
};

struct pass {
    enum pass_cause cause;
    enum { STAGE_DONE, STAGE_CACHES, STAGE_SLABS, STAGE_ARENAS } stage;
    bool unsettled; /* it has seen something that will need another timed pass */
    bool purged;

    struct thread_heap *heap; /* the one that it is at */
    bool has_inbox;           /* it has taken that heap's inbox */
    size_t slabs_left;        /* of that heap's changed slabs, to look at */
    struct steal steal;
    struct purge_pass purge;
};

void pass_start(struct pass *pass, enum pass_cause cause);

/* Takes one step, and returns whether there are more. */
bool pass_step(struct pass *pass);

/* The time from one timed pass to the next is a tick, and at most this long. Otherwise a long
 * purge_delay would leave the budget for caches with threads that sleep. */
enum { LONGEST_PERIOD_MS = 250 };
uint64_t pass_period_ms(void);

/* Gives back a locked heap's bins, outboxes and span cache. Its owner must be the caller, or gone.
 */
void pass_flush_caches(struct thread_heap *heap);
