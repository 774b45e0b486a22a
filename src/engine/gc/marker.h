/* A marker does one thread's share of marking. Only one thread uses it at a time.
 *
 * Its stack holds the references that it has seen but not followed. They pass through a short
 * queue, so that each object has been prefetched by the time it is first touched. Marking an object
 * sets two things. The colour in the object's header tells other markers to skip it. A bit in the
 * marker's own bitmap is later used to find the dead. Markers that shared one bitmap would contend
 * for its cache lines. */
#pragma once

#include "scan.h"
#include "table.h"

enum { MARKER_INLINE_STACK = 1024 };

struct reference {
    void *object;
    /* Where the reference was read, so that it can be cleared if the object is pending kill. It is
     * NULL for a root, and for a reference that a callback reported. */
    void **slot;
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
    uint64_t *bitmap; /* NULL means the table's SET_MARKED */
    enum mark colour;
    struct prefetch_tuner tuner;
    bool cannot_grow;
    bool deferred; /* the stack was full, so some objects were left MARK_DEFERRED */

    /* The object or holder that is being scanned. It is set only while tracking, for reports. */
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

/* marker_split moves up to half of a busy marker's stack to `into`, and returns how many references
 * it moved. marker_receive gives them to an idle marker. */
size_t marker_split(struct marker *marker, struct reference *into, size_t capacity);
void marker_receive(struct marker *marker, const struct reference *from, size_t count);
