/* An arena's red-black trees of free spans: one for each kind, by length and then address. Free
 * neighbours of one kind are always merged. All of this is called under the arena's lock. */
#pragma once

#include "base/pool.h"
#include "heap/backend/span.h"

struct free_spans {
    struct tree trees[FREE_KINDS];
    size_t granules[FREE_KINDS];
    size_t count;

    /* Unused descriptors. The caller sees to it that there are enough: see arena_stock. */
    struct free_list spares;
    size_t spare_count;
    size_t promised; /* of those, one for each piece of the slabs that have holes */
};

/* A place in a page where only free spans lie. `first` is the one that holds `start`. */
struct place {
    struct span *first; /* NULL if no place was found */
    char *start;
};

/* Where each kind of memory lies in what was taken. Each region covers all of its kind, and may
 * cover others between. */
struct contents {
    struct region of[FREE_KINDS];
    /* Whether the clean part was then given huge OS pages, and how that went. */
    enum { HUGE_FAULTS_NONE, HUGE_FAULTS_QUICK, HUGE_FAULTS_SLOW } huge_faults;
};

/* The first place in a free span with this length and alignment, if there is one. */
struct place place_in(struct span *span, size_t granules, size_t alignment);

/* The smallest span of a kind that holds `granules` at this alignment, lowest first. */
struct place free_spans_best_fit(const struct free_spans *free, enum span_use kind, size_t granules,
                                 size_t alignment);

/* A place that one of the longest spans of a kind makes with its free neighbours of other kinds.
 * That span must be at least `least` granules long. */
struct place free_spans_combine(const struct free_spans *free, enum span_use kind, size_t least,
                                size_t granules, size_t alignment);

/* Takes a place out of the trees as a large span. `contents` may be NULL. */
struct span *free_spans_take(struct free_spans *free, struct place place, size_t granules,
                             struct contents *contents);

/* Makes a span free. If it has neighbours of that kind they absorb it, and its descriptor goes. */
void free_spans_add(struct free_spans *free, struct span *span, enum span_use kind);

/* Makes a run of a slab's granules a dirty span, which leaves a hole in the slab. */
void free_spans_add_hole(struct free_spans *free, struct span *slab, struct region hole);

/* Makes each piece of a slab a dirty span, and discards the slab's descriptor. */
void free_spans_add_slab(struct free_spans *free, struct span *slab);

/* The last span of a kind whose length and address come at or before these, or NULL. */
struct span *free_spans_at_most(const struct free_spans *free, enum span_use kind, size_t granules,
                                uintptr_t address);

static inline struct span *free_spans_longest(const struct free_spans *free, enum span_use kind) {
    return free_spans_at_most(free, kind, SIZE_MAX, 0);
}

/* The free neighbour after a span, or NULL. */
struct span *free_span_after(const struct span *span);

/* How many free granules follow a span. It stops counting once there are `enough`. */
size_t free_granules_after(const struct span *span, size_t enough);

/* The span around any address in a page. */
struct span *span_containing(const char *address);

/* A descriptor, entered in the address map as a large span. */
struct span *span_describe(struct free_spans *free, struct page *page, struct region region);

/* Descriptors of spans and of pages are the same size, and share the spares. */
void *descriptor_take(struct free_spans *free);
void descriptor_discard(struct free_spans *free, void *descriptor);
