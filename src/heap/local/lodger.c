#include "heap/local/lodger.h"

#include "heap/backend/spans.h"

static void remember(struct thread_heap *host, struct thread_heap *lodger) {
    struct lodger_cache *cache = (struct lodger_cache *)host->lodgers;
    if (cache == &no_lodgers) {
        if (!(cache = arena_metadata(host->arena, sizeof *cache))) return;
        *cache = no_lodgers;
        atomic_signal_fence(memory_order_release); /* for a signal handler that allocates */
        host->lodgers = cache;
    }
    cache->of[lodger->partition][lodger->heap->number % CACHED_LODGERS] = lodger;
}

void lodger_cache_default(void) {
    struct thread_heap *host = heap_thread.own[PARTITION_PLAIN];
    if (host != &no_heap && !os_in_locked_section()) remember(host, host);
}

struct thread_heap *lodger_of(struct thread_heap *host, struct heap *heap,
                              enum partition partition) {
    if (!host) return NULL;
    struct thread_heap *lodger = host->lodgers->of[partition][heap->number % CACHED_LODGERS];
    if (lodger->heap == heap) return lodger;
    lodger = heap->lodgers;
    while (lodger && (lodger->host != host || lodger->partition != partition))
        lodger = lodger->next_lodger;
    if (!lodger) lodger = thread_heap_new_lodger(host, heap, partition);
    if (lodger) remember(host, lodger);
    return lodger;
}

/* If the lodger is locked, this uses a borrowed host's lodger. It keeps each borrowed host while it
 * borrows the next, or it would get the same host again. */
bool lodger_add_large(struct thread_heap *host, struct heap *heap, struct span *span) {
    struct thread_heap *lodger = lodger_of(host, heap, span_partition(span));
    if (!lodger) return false;
    if (UNLIKELY(!thread_heap_lock_own(lodger))) {
        struct thread_heap *borrowed = thread_heap_borrow(PARTITION_PLAIN);
        bool is_added = lodger_add_large(borrowed, heap, span);
        if (borrowed) thread_heap_give_back(borrowed);
        return is_added;
    }
    STORE_RELAXED(span->heap, heap->number);
    atomic_store_explicit(&span->owner, lodger, memory_order_release);
    ring_join(&lodger->full, RING_OPEN, span);
    thread_heap_add_colour(lodger, span_colour(span));
    os_unlock(&lodger->lock);
    return true;
}

void lodger_remove_large(struct thread_heap *lodger, struct span *span) {
    ring_leave(&lodger->full, RING_OPEN, span);
    thread_heap_add_colour(lodger, -span_colour(span));
    heap_refund(lodger->heap, span_size(span));
    STORE_RELAXED(span->heap, 0);
}

void lodger_free_large(struct thread_heap *lodger, struct span *span) {
    lodger_remove_large(lodger, span);
    span_free(span);
}

struct span *lodger_any_span(const struct thread_heap *lodger) {
    struct span *span = lodger->changed.front ?: lodger->full.front;
    for (unsigned size_class = 0; !span && lodger->available_bytes; size_class++)
        span = lodger->classes[size_class].open.front;
    return span;
}
