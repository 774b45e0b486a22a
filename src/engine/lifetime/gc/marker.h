/* One thread's marking. A marker is used by one thread at a time.
 *
 * Its stack holds references that have been seen but not followed, so that an object is first
 * touched when it leaves a short queue, by which time a prefetch has brought it in. Reaching an
 * object colours its header, which is what other markers see, and sets a bit in the marker's own
 * bitmap, which is what finds the dead; threads that shared one bitmap would fight over its lines.
 */
#pragma once

#include "scan.h"
#include "table.h"

enum { MARKER_OWN_STACK = 1024 };

struct reference {
    void *object;
    void **place; /* to clear if the object is pending kill; NULL if that has been seen to */
};

/* Prefetching makes a scattered graph several times faster. A graph that lies in the order of its
 * allocation is twice as fast strictly depth first, which the processor's own prefetcher follows.
 */
struct pace {
    bool prefetches;
    unsigned slices_to_trial, trial_gap;
    uint64_t last_ns;
};

struct marker {
    sumac_gc_tracer tracer;
    struct reference *stack, *top, *end;
    uint64_t *bitmap; /* NULL: the table's SET_MARKED */
    enum mark colour;
    struct pace pace;
    bool cannot_grow;
    bool deferred; /* it had no room for some objects, and left them MARK_DEFERRED */

    /* While tracking, what is being scanned, for reports. */
    const void *source;
    const sumac_gc_class *source_type;

    struct reference own_stack[MARKER_OWN_STACK]; /* so that marking needs no memory */
} __attribute__((aligned(64)));

void marker_start(struct marker *marker, enum mark colour, uint64_t *bitmap);
void marker_stop(struct marker *marker);

void marker_add_root(struct marker *marker, struct header *header);
void marker_add_holder(struct marker *marker, void *address, const sumac_gc_class *layout);

/* Follows a slice of about a thousand references. Returns whether any are left. */
bool marker_run(struct marker *marker);

/* Moves out up to half of the stack, and returns how many; and moves those into an idle marker. */
size_t marker_give(struct marker *marker, struct reference *into, size_t capacity);
void marker_receive(struct marker *marker, const struct reference *from, size_t count);
