/* Taking spans from the tree and giving them back. These calls take the tree lock. */
#pragma once

#include "heap/backend/span.h"

struct span_request {
    size_t granules;
    size_t alignment; /* a power of two, at least GRANULE */
    bool zeroed;
    bool exact;         /* a slightly longer span will not do */
    bool only_resident; /* fail rather than take memory that must be faulted in */
};

/* A large span, or NULL. */
struct span *span_alloc(struct span_request request);
void span_free(struct span *span);

/* Changes a large span's length, keeping its contents. With may_move its start can change. */
bool span_resize(struct span *span, size_t granules, bool may_move);

/* Maps and faults in a page that is never purged. */
bool spans_reserve(size_t size);

/* The most that bytes_in_spans has been. Under the tree lock. */
size_t spans_peak(void);
