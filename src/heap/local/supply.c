#include "heap/local/supply.h"

#include "heap/backend/spans.h"
#include "heap/local/bins.h"
#include "heap/local/clear.h"
#include "heap/local/forecast.h"
#include "heap/local/lodger.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/span_cache.h"

#include <string.h>

/* A large block gets this much spare room for its colour, and so starts in one of 33 cache sets.
 * More room would lengthen more blocks by a granule. Any further room in a span is not used for the
 * colour. So a span keeps its colour when a block of another size reuses it, and the same cache
 * lines are touched again. */
#define COLOUR_ROOM (GRANULE / 2)

/* A block that shrinks is moved if its new size is at most 1 / MOVED_SHARE of the old, and at most
 * LONGEST_MOVED. A longer copy would cost more than cutting the block in place. */
enum { MOVED_SHARE = 4 };
#define LONGEST_MOVED (2 * MB)

static struct span *take_new_memory(struct thread_heap *heap, struct span_request *request,
                                    struct forecast forecast, struct contents *contents) {
    request->dense = forecast.dense;
    request->in_bulk = forecast_is_loading(heap);
    struct span *span =
        forecast.dense ? span_take_prefaulted(heap->arena, request, contents) : NULL;
    if (span) return span;
    request->huge = forecast_huge_bytes(heap, forecast, request->size + GRANULE);
    return span_alloc(heap->arena, request, contents);
}

/* A thread's slabs of a class start short, and get longer as it has more of them. So a thread that
 * uses few blocks holds little memory. */
static struct span *new_slab_span(struct thread_heap *heap, const struct size_class *sizes,
                                  size_t slab_count) {
    size_t longest = min_size(sizes->least_granules * (slab_count + 1), sizes->most_granules);
    longest = min_size(longest, heap_room(heap->heap) / GRANULE);
    if (UNLIKELY(longest < sizes->least_granules)) return NULL;
    size_t size = longest * GRANULE / sizes->size * sizes->size;
    struct span_request request = {granules_for(size), GRANULE, size,
                                   .least = sizes->least_granules};
    bool starts_zero = heap->partition == PARTITION_COMPACT && sizes->size > GRANULE;
    struct span *span = span_reuse(heap->arena, &request);
    if (span && starts_zero) clear_region(span->page, span_region(span), ZEROS_STAY);
    if (span) return span;
    /* A thread's first slab of a class may never fill, so it is not prefaulted. */
    struct forecast forecast =
        slab_count ? forecast_density(heap, sizes->size, false) : (struct forecast){0};
    struct contents contents = {0};
    if (!(span = take_new_memory(heap, &request, forecast, &contents))) return NULL;
    if (starts_zero) clear_region(span->page, contents.of[SPAN_DIRTY], ZEROS_STAY);
    /* The first block is sure to be handed out. Whatever its colour, it has the second granule. */
    struct region first = {span->start + GRANULE, span->start + max_size(sizes->size, 2 * GRANULE)};
    forecast_note(heap, forecast, span, first, &contents);
    return span;
}

/* Drops the lock while it gets a span. Returns false if it could not take the lock again. */
static bool add_slab(struct thread_heap *heap, unsigned size_class) {
    struct class_state *state = &heap->classes[size_class];
    size_t slab_count = state->slab_count;
    os_unlock(&heap->lock);
    struct span *span = new_slab_span(heap, &heap->sizes[size_class], slab_count);
    bool is_locked = thread_heap_lock_own(heap);
    if (is_locked) bin_restore(heap, size_class);
    /* Blocks of this class may have come back meanwhile. A new slab would then stay empty. */
    if (span && (!is_locked || state->open.front || heap->bins[size_class].top[-1] ||
                 !heap_charge(heap->heap, span_size(span))))
        span_free(span);
    else if (span)
        slab_create(heap, span, size_class);
    return is_locked;
}

/* Returns whether the heap is still locked. */
static bool find_slab(struct thread_heap *heap, unsigned size_class) {
    const struct ring *open = &heap->classes[size_class].open;
    while (!open->front && remote_collect(heap, SPANS_PER_STEP)) continue;
    if (heap->pending) STORE_RELAXED(heap->wants_visit, true);
    return open->front || slab_adopt(heap, size_class) || add_slab(heap, size_class);
}

static void fill_bin(struct thread_heap *heap, unsigned size_class, size_t wanted) {
    struct bin *bin = &heap->bins[size_class];
    const struct ring *open = &heap->classes[size_class].open;
    if (bin->top[-1]) return; /* a signal handler filled the bin while the heap was unlocked */
    void **bottom = bin->top;
    size_t missing = wanted;
    while (missing && open->front)
        missing -= slab_take(heap, open->front, bottom + missing, missing);
    if (missing) memmove(bottom, bottom + missing, (wanted - missing) * sizeof *bottom);
    bin->top = bottom + wanted - missing;
}

/* False if another thread has the heap's lock. Otherwise *block is NULL only for lack of memory. */
static bool refill(struct thread_heap *heap, unsigned size_class, void **block) {
    if (UNLIKELY(!thread_heap_lock_own(heap))) return false;
    size_t wanted = bin_plan_fill(heap, size_class);
    if (wanted && UNLIKELY(!find_slab(heap, size_class))) return false;
    if (wanted) fill_bin(heap, size_class, wanted);
    *block = bin_pop(&heap->bins[size_class]);
    os_unlock(&heap->lock);
    return true;
}

/* Allocates from a borrowed thread heap, for a thread whose own is locked. It keeps each borrowed
 * heap while it borrows the next, or it could get the same one again. */
static COLD void *take_from_another_heap(const struct thread_heap *own, unsigned size_class) {
    struct thread_heap *borrowed = thread_heap_borrow(own->host ? PARTITION_PLAIN : own->partition);
    if (!borrowed) return NULL;
    struct thread_heap *heap =
        own->host ? lodger_of(borrowed, own->heap, own->partition) : borrowed;
    void *block = NULL;
    if (heap && !refill(heap, size_class, &block)) block = take_from_another_heap(own, size_class);
    thread_heap_give_back(borrowed);
    return block;
}

void *supply_refill(struct thread_heap *heap, unsigned size_class) {
    void *block;
    return LIKELY(refill(heap, size_class, &block)) ? block
                                                    : take_from_another_heap(heap, size_class);
}

static struct region place_block(struct thread_heap *heap, struct span *span, size_t size,
                                 size_t alignment) {
    size_t colour = colour_of(span->start, min_size(span_size(span) - size, COLOUR_ROOM));
    span->first_block = span->start + align_down(colour, alignment);
    thread_heap_add_colour(heap, span_colour(span));
    span->asked = size;
    STORE_RELAXED(span->partition, heap->partition);
    STORE_RELAXED(span->heap, 0);
    return (struct region){span->first_block, span->first_block + size};
}

static enum resident_zeros zeros_for(unsigned form) {
    return form & BLOCK_ZEROED ? ZEROS_STAY : ZEROS_MAY_GO;
}

static NOINLINE void *from_new_memory(struct thread_heap *heap, struct span_request *request,
                                      size_t alignment, unsigned form) {
    size_t size = request->size;
    /* The padding before a strictly aligned block would be faulted in for nothing. */
    bool is_padded = alignment > max_size(size / 4, GRANULE);
    struct forecast forecast =
        is_padded ? (struct forecast){0} : forecast_density(heap, size, form & BLOCK_ZEROED);
    struct contents contents = {0};
    struct span *span = take_new_memory(heap, request, forecast, &contents);
    if (!span) return NULL;
    struct region block = place_block(heap, span, size, alignment);
    if (form & (BLOCK_ZEROED | BLOCK_CLEARED))
        clear_region(span->page, region_overlap(contents.of[SPAN_DIRTY], block), zeros_for(form));
    forecast_note(heap, forecast, span, block, &contents);
    return block.start;
}

static size_t granules_of_block(size_t size, size_t alignment, unsigned form) {
    if (form & BLOCK_TIGHT) return granules_for(size);
    size_t granules = granules_for(size + (alignment < GRANULE ? COLOUR_ROOM : 0));
    return span_cache_round(form & BLOCK_GROWING ? span_with_headroom(granules) : granules);
}

void *supply_block(struct thread_heap *heap, size_t size, size_t alignment, unsigned form) {
    size_t granules = granules_of_block(size, alignment, form);
    struct span *span = form & BLOCK_TIGHT ? NULL : span_cache_take(heap, granules, alignment);
    if (!span) {
        struct span_request request = {granules, max_size(alignment, GRANULE), size,
                                       .growing = form & BLOCK_GROWING};
        if (!(span = span_reuse(heap->arena, &request)))
            return from_new_memory(heap, &request, alignment, form);
    }
    struct region block = place_block(heap, span, size, alignment);
    if (form & (BLOCK_ZEROED | BLOCK_CLEARED)) clear_region(span->page, block, zeros_for(form));
    return block.start;
}

static bool grow(struct thread_heap *heap, struct span *span, size_t granules, size_t size,
                 bool may_move) {
    size_t old_size = span_size(span);
    struct forecast forecast = forecast_density(heap, size, false);
    struct span_request request = {
        granules,
        GRANULE,
        size,
        .growing = true,
        .dense = forecast.dense,
        .in_bulk = forecast_is_loading(heap),
        .huge = forecast_huge_bytes(heap, forecast, span->first_block + size - span_end(span))};
    struct contents contents = {0};
    if (!span_grow(span, &request, may_move, &contents)) return false;
    forecast_note(heap, forecast, span,
                  (struct region){span->start + old_size, span->first_block + size}, &contents);
    return true;
}

/* A block keeps its headroom until it is made smaller than it was. A block that shrinks a lot is
 * made to move, so that its old span stays whole, and is reused while it is still in the
 * processor's cache. */
bool supply_resize(struct thread_heap *heap, struct span *span, size_t size, bool may_move) {
    size_t needed = granules_for(span_colour(span) + size);
    size_t granules = span_cache_round(needed);
    if (needed > span->granules) {
        if (!grow(heap, span, granules, size, may_move)) return false;
    } else if (size < span->asked && granules < span->granules) {
        if (may_move && size <= min_size(span->asked / MOVED_SHARE, LONGEST_MOVED)) return false;
        if (!span_shrink(span, granules)) return false;
    }
    span->asked = size;
    return true;
}
