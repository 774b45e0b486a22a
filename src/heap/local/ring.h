/* Circular lists of spans. The lock of the thread heap that has a ring guards it. */
#pragma once

#include "heap/backend/span.h"

/* Its spans are linked by one kind of enum slab_ring. */
struct ring {
    struct span *front;
    size_t count;
};

/* A slab joins at the back, so that more of its blocks are free by the time that it is used. */
ALWAYS_INLINE void ring_join(struct ring *ring, enum slab_ring kind, struct span *slab) {
    struct span_links *links = &slab->links[kind];
    if (!ring->count++) {
        ring->front = links->next = links->previous = slab;
        return;
    }
    *links = (struct span_links){ring->front, ring->front->links[kind].previous};
    links->previous->links[kind].next = links->next->links[kind].previous = slab;
}

/* Does nothing if the slab is not in a ring of this kind. */
ALWAYS_INLINE void ring_leave(struct ring *ring, enum slab_ring kind, struct span *slab) {
    struct span_links *links = &slab->links[kind];
    if (!links->next) return;
    if (ring->front == slab) ring->front = links->next == slab ? NULL : links->next;
    links->previous->links[kind].next = links->next;
    links->next->links[kind].previous = links->previous;
    links->next = NULL;
    ring->count--;
}
