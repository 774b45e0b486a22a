/* An arena's red-black trees of free spans. There is one tree for each kind of free span, ordered
 * by length and then by address. Free neighbours of the same kind are always merged. Call
 * everything here under the arena's lock. */
#pragma once

#include "base/pool.h"
#include "heap/backend/span.h"

struct free_spans {
    struct tree trees[FREE_KINDS];
    size_t granules[FREE_KINDS];
    size_t count;

    /* Unused descriptors. The caller makes sure that there are enough, with arena_stock. */
    struct free_list spares;
    size_t spare_count;
    size_t promised; /* spares set aside: one for each piece of each slab that has holes */
};

/* A position in a page, from which enough free spans follow for some request. `first` is the free
 * span that contains `start`. */
struct place {
    struct span *first; /* NULL if no place was found */
    char *start;
};

/* Where each kind of free memory lay in a span that has just been taken. of[kind] covers all the
 * memory of that kind, and may also cover other kinds that lie in between. */
struct contents {
    struct region of[FREE_KINDS];
    /* Whether the clean part was then given huge OS pages, and how that went. */
    enum { HUGE_FAULTS_NONE, HUGE_FAULTS_QUICK, HUGE_FAULTS_SLOW } huge_faults;
};

/* The first place in a free span with this length and alignment, if there is one. */
struct place place_in(struct span *span, size_t granules, size_t alignment);

/* The smallest span of this kind that holds `granules` at this alignment. Among equal spans, it is
 * the one at the lowest address. */
struct place free_spans_best_fit(const struct free_spans *free, enum span_use kind, size_t granules,
                                 size_t alignment);

/* Finds a place by joining one of the longest spans of this kind with its free neighbours of other
 * kinds. The span of this kind must be at least `least` granules long. */
struct place free_spans_combine(const struct free_spans *free, enum span_use kind, size_t least,
                                size_t granules, size_t alignment);

/* Takes a place out of the trees as a large span. `contents` may be NULL. */
struct span *free_spans_take(struct free_spans *free, struct place place, size_t granules,
                             struct contents *contents);

/* Makes a span free. If it has a free neighbour of the same kind, that neighbour absorbs it and its
 * descriptor is discarded. */
void free_spans_add(struct free_spans *free, struct span *span, enum span_use kind);

/* Makes a run of a slab's granules a dirty span, which leaves a hole in the slab. */
void free_spans_add_hole(struct free_spans *free, struct span *slab, struct region hole);

/* Makes each piece of a slab a dirty span, and discards the slab's descriptor. */
void free_spans_add_slab(struct free_spans *free, struct span *slab);

/* The last span in this kind's tree that is at or before the key (granules, address), or NULL. */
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

/* Makes a descriptor for a region, and enters it in the address map as a large span. */
struct span *span_describe(struct free_spans *free, struct page *page, struct region region);

/* Descriptors of spans and of pages are the same size, and share the spares. */
void *descriptor_take(struct free_spans *free);
void descriptor_discard(struct free_spans *free, void *descriptor);
