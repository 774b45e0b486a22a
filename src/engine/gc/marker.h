/* One thread's share of marking. A marker is used by one thread at a time.
 *
 * Its stack holds references that have been seen but not followed. They pass through a short queue,
 * so that each object has been prefetched by the time it is first touched. Marking an object sets
 * the colour in its header, which other markers see, and a bit in the marker's own bitmap, from
 * which the dead are found. Threads that shared one bitmap would contend for its cache lines. */
#pragma once

#include "scan.h"
#include "table.h"

enum { MARKER_INLINE_STACK = 1024 };

struct reference {
    void *object;
    void **slot; /* cleared if the object is pending kill; NULL if that is not needed */
};

/* Chooses between two orders of marking by timing both. Prefetching makes a scattered graph several
 * times faster. But a graph that lies in allocation order is twice as fast strictly depth first,
 * because the processor's own prefetcher follows it. */
struct prefetch_tuner {
    bool prefetches;
    unsigned slices_to_sample, sample_gap;
    uint64_t last_ns;
};

struct marker {
    sumac_gc_tracer tracer;
    struct reference *stack, *top, *end;
    uint64_t *bitmap; /* NULL: the table's SET_MARKED */
    enum mark colour;
    struct prefetch_tuner tuner;
    bool cannot_grow;
    bool deferred; /* it had no room for some objects, and left them MARK_DEFERRED */

    /* While tracking, what is being scanned, for reports. */
    const void *source;
    const sumac_gc_class *source_type;

    struct reference inline_stack[MARKER_INLINE_STACK]; /* so that marking needs no memory */
} __attribute__((aligned(CACHE_LINE)));

void marker_start(struct marker *marker, enum mark colour, uint64_t *bitmap);
void marker_stop(struct marker *marker);

void marker_add_root(struct marker *marker, struct header *header);
void marker_add_holder(struct marker *marker, void *address, const sumac_gc_class *layout);

/* Follows a slice of about a thousand references. Returns whether any are left. */
bool marker_run(struct marker *marker);

/* Splitting moves out up to half of the stack and returns the count. An idle marker receives
 * them. */
size_t marker_split(struct marker *marker, struct reference *into, size_t capacity);
void marker_receive(struct marker *marker, const struct reference *from, size_t count);
