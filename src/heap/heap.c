/* The heap's entry points. They choose between slabs and large spans. If an allocation fails, they
 * trim the heap and try again. */
#include "heap/heap.h"

#include "config/options.h"
#include "heap/backend/page.h"
#include "heap/backend/spans.h"
#include "heap/fast.h"
#include "heap/local/clear.h"
#include "heap/local/lodger.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/span_cache.h"
#include "heap/local/supply.h"
#include "os/map.h"

#include <string.h>

/* No mapping can be larger than this. The sum of two such sizes still fits a size_t, with room to
 * round up. */
#define REQUEST_MAX (sizeof(void *) > 4 ? SIZE_MAX >> 16 : (size_t)PTRDIFF_MAX - 4 * MB)

/* In the countdown to housekeeping, a refill or a call for a large block counts as this many
 * frees. */
enum { SLOW_PATH_FREES = 16 };

void heap_start(void (*on_detach)(void)) {
    os_check_purging();
    classes_start();
    thread_heaps_start(on_detach);
    size_t reserve = options.limit ? min_size(options.reserve, options.limit) : options.reserve;
    if (reserve && (reserve > REQUEST_MAX || !spans_reserve(reserve)))
        os_message("cannot reserve %zu bytes; carrying on without. Lower the option reserve.",
                   reserve);
}

void heap_set_shortcut(enum shortcut shortcut) {
    thread_heaps_set_free_below(shortcut == SHORTCUT_FREE ? SMALL_MAX + 1 : 0);
    classes_open_counted(shortcut == SHORTCUT_COUNTED);
}

void heap_use_new_addresses(void) {
    if (!options.limit && !options.reserve && options.purge_delay != OPTION_NEVER &&
        !os_address_space_is_scarce())
        arenas_retire();
}

static NOINLINE void *alloc_large_in(struct heap *heap, struct thread_heap *own, size_t size,
                                     size_t alignment, unsigned form) {
    char *block = size <= heap_room(heap) ? supply_block(own, size, alignment, form) : NULL;
    if (!block) return NULL;
    struct span *span = address_map_span(block);
    bool is_charged = heap_charge(heap, span_size(span));
    if (is_charged && lodger_add_large(thread_heap_get(PARTITION_PLAIN), heap, span)) {
        thread_heap_add_colour(own, -span_colour(span));
        return block;
    }
    if (is_charged) heap_refund(heap, span_size(span));
    heap_free(block);
    return NULL;
}

ALWAYS_INLINE void *try_alloc(struct heap *heap, enum partition partition, size_t size,
                              size_t alignment, unsigned form) {
    bool is_large = size > SMALL_MAX || alignment > GRANULE;
    struct thread_heap *own = thread_heap_in(is_large ? &default_heap : heap, partition);
    if (!own) return NULL;
    void *block;
    if (is_large) {
        ASSERT(partition != PARTITION_COMPACT, "a compact block is small");
        block = heap == &default_heap ? supply_block(own, size, alignment, form)
                                      : alloc_large_in(heap, own, size, alignment, form);
    } else {
        unsigned size_class = class_of_aligned(size, alignment);
        block = bin_pop(&own->bins[size_class]) ?: supply_refill(own, size_class);
        if (block && form & BLOCK_ZEROED) memset(block, 0, size);
        if (block && form & BLOCK_CLEARED) heap_clear(block, 0, size);
    }
    housekeeping_count(own, SLOW_PATH_FREES);
    return block;
}

/* An impossible size, such as one read from a damaged file, should not cause a trim. */
static bool trim_could_make_room(const struct heap *heap, size_t size) {
    if (size > (options.limit ?: SIZE_MAX) || size > (LOAD_RELAXED(heap->limit) ?: SIZE_MAX))
        return false;
    size_t mapped = arenas_mapped();
    return size <= mapped || os_could_map(size - mapped);
}

static COLD void *alloc_after_trim(struct heap *heap, enum partition partition, size_t size,
                                   size_t alignment, unsigned form) {
    form = (form & ~BLOCK_GROWING) | BLOCK_TIGHT;
    void *block = size > SMALL_MAX ? try_alloc(heap, partition, size, alignment, form) : NULL;
    if (block || !trim_could_make_room(heap, size)) return block;
    heap_trim();
    return try_alloc(heap, partition, size, alignment, form);
}

static size_t rounded_for(size_t size, size_t alignment) {
    return UNLIKELY(alignment > HEAP_ALIGNMENT) && size <= REQUEST_MAX
               ? align_up(size + !size, min_size(alignment, GRANULE))
               : size;
}

void *heap_alloc_from(struct heap *heap, enum partition partition, size_t size, size_t alignment,
                      unsigned form) {
    size = rounded_for(size, alignment);
    if (size > REQUEST_MAX || alignment > REQUEST_MAX) return NULL;
    void *block = try_alloc(heap, partition, size, alignment, form);
    ASSERT((uintptr_t)block % alignment == 0, "a block has the alignment that was asked for");
    return LIKELY(block) ? block : alloc_after_trim(heap, partition, size, alignment, form);
}

void heap_clear(void *block, size_t from, size_t to) {
    clear_region(address_map_span(block)->page,
                 (struct region){(char *)block + from, (char *)block + to}, ZEROS_MAY_GO);
}

void *heap_try_alloc_large(struct thread_heap *heap, size_t size) {
    ASSERT(size > SMALL_MAX && thread_heap_is_own(heap), "a large block is for this thread");
    void *block =
        size <= REQUEST_MAX ? supply_block(heap, size, HEAP_ALIGNMENT, BLOCK_PLAIN) : NULL;
    housekeeping_count(heap, SLOW_PATH_FREES);
    return block;
}

bool heap_count_towards_sample(struct heap *of, enum partition partition, size_t size,
                               int64_t (*draw_gap)(void)) {
    struct thread_heap *heap = thread_heap_in(of, partition);
    if (!heap) return false;
    int64_t left = heap->sample_beyond < 0 ? draw_gap()
                                           : heap->sample_beyond + (int64_t)heap->sample_countdown;
    bool is_due = size > (uint64_t)left;
    left = is_due ? draw_gap() : left - (int64_t)size;
    heap->sample_countdown = left < (int64_t)COUNTDOWN_MAX ? (size_t)left : COUNTDOWN_MAX;
    heap->sample_beyond = left - (int64_t)heap->sample_countdown;
    return is_due;
}

/* The capacity of a small block, or 0 for any other pointer. */
static size_t small_size(const void *block) {
    const struct span *span = address_map_span(block);
    return span && span_use(span) == SPAN_SLAB ? span->block_size : 0;
}

static COLD void expect_foreign(const void *pointer) {
    struct heap_block around;
    enum heap_place place = heap_locate(pointer, &around);
    if (place == HEAP_FOREIGN) return;
    if (place == HEAP_UNUSED && heap_partition_at(pointer) == PARTITION_COUNT)
        misuse_double_free(pointer);
    misuse_not_a_block(pointer);
}

static bool starts_large(const struct span *span, const void *block) {
    return span && span_use(span) == SPAN_LARGE && span->first_block == block;
}

/* The span of a large block, or NULL for a foreign pointer. Any other pointer ends the program. */
static struct span *large_span_of(const void *block) {
    struct span *span = address_map_span(block);
    if (LIKELY(starts_large(span, block))) return span;
    expect_foreign(block);
    return NULL;
}

/* libc frees blocks after a thread's last destructor. Nothing would detach a heap attached then. */
ALWAYS_INLINE struct thread_heap *heap_for_free(struct heap *heap, enum partition partition) {
    enum partition attached = heap == &default_heap ? partition : PARTITION_PLAIN;
    return heap_thread.ended && heap_thread.own[attached] == &no_heap
               ? NULL
               : thread_heap_in(heap, partition);
}

/* Frees a large block that is in no created heap. `colour` is the part of its span that the
 * threads' counts of colour include. */
ALWAYS_INLINE void free_large(struct span *span, size_t colour) {
    struct thread_heap *heap = heap_for_free(&default_heap, span_partition(span));
    if (heap)
        thread_heap_add_colour(heap, -colour);
    else
        ADD_RELAXED(abandoned_pools[span_partition(span)]->colour_bytes, -colour);
    if (heap && span_cache_put(heap, span)) {
        housekeeping_count(heap, SLOW_PATH_FREES);
        return;
    }
    span_free_block(span);
    housekeeping_note_release(heap, SLOW_PATH_FREES);
}

/* Frees a large block of a created heap. If the lodger is locked, this leaves the block in the
 * lodger's inbox to be freed later. */
static NOINLINE void free_large_of_lodger(struct span *span) {
    struct thread_heap *lodger = atomic_load_explicit(&span->owner, memory_order_acquire);
    if (!thread_heap_try_lock(lodger, false)) {
        span_set_use(span, SPAN_CACHED);
        remote_push_to_inbox(span);
        return background_unpark();
    }
    lodger_remove_large(lodger, span);
    os_unlock(&lodger->lock);
    free_large(span, 0);
}

static NOINLINE void free_small(const struct span *slab, void *block) {
    struct thread_heap *heap = heap_for_free(heap_table_get(span_heap(slab)), span_partition(slab));
    if (heap)
        bins_free(heap, slab, block);
    else
        remote_send(&block, 1);
    housekeeping_note_release(heap, 1);
}

bool heap_free(void *block) {
    struct span *span = address_map_span(block);
    if (starts_large(span, block)) {
        if (UNLIKELY(span_heap(span)))
            free_large_of_lodger(span);
        else
            free_large(span, span_colour(span));
    } else if (LIKELY(span && span_use(span) == SPAN_SLAB)) {
        free_small(span, block);
    } else {
        expect_foreign(block);
        return false;
    }
    return true;
}

void heap_free_without_attaching(void *block) {
    remote_send(&block, 1);
}

/* Resizes a large block of a created heap. Growth is charged to the heap first, so that the heap's
 * limit holds. If the heap has a limit, the block may not move its page, since it would then get
 * headroom that was not charged for. */
static NOINLINE bool resize_in_created(struct thread_heap *own, struct span *span, size_t size,
                                       bool may_move) {
    struct heap *heap = heap_table_get(span_heap(span));
    size_t needed = granules_for(span_colour(span) + size), counted = span_size(span);
    if (needed > span->granules) {
        size_t more = span_cache_round(needed) * GRANULE - counted;
        if (!heap_charge(heap, more)) return false;
        counted += more;
        may_move &= !LOAD_RELAXED(heap->limit);
    }
    bool is_resized = supply_resize(own, span, size, may_move);
    if (span_size(span) > counted)
        heap_count_spans(heap, span_size(span) - counted, SIZE_MAX);
    else
        heap_refund(heap, counted - span_size(span));
    return is_resized;
}

void *heap_resize(void *block, size_t size, bool may_move) {
    size_t capacity = small_size(block);
    if (capacity) return heap_small_block_fits(capacity, size) ? block : NULL;
    struct span *span = large_span_of(block);
    if (!span || size > REQUEST_MAX || size <= (may_move ? SMALL_MAX : 0)) return NULL;
    struct thread_heap *heap = thread_heap_get(span_partition(span));
    if (!heap || !(span_heap(span) ? resize_in_created : supply_resize)(heap, span, size, may_move))
        return NULL;
    housekeeping_note_release(heap, 1);
    return span->first_block;
}

void heap_copy(void *new_block, const void *old_block, size_t size) {
    clear_or_copy(new_block, old_block, size);
}

size_t heap_block_size(const void *block) {
    size_t capacity = small_size(block);
    if (capacity) return capacity;
    struct span *span = large_span_of(block);
    return span ? span_large_block(span).size : 0;
}

static enum heap_place locate_in(const struct span *span, const void *address,
                                 struct heap_block *block) {
    enum span_use use = span_use(span);
    if (use == SPAN_LARGE && (const char *)address >= span->first_block) {
        *block = span_large_block(span);
        return HEAP_BLOCK;
    }
    if (use != SPAN_SLAB || !slab_has_block_at(span, address)) return HEAP_UNUSED;
    size_t size = span->block_size;
    *block = (struct heap_block){span->first_block + slab_index(span, address) * size, size,
                                 span_partition(span), span_heap(span)};
    return HEAP_BLOCK;
}

/* Finds the large block that an address is inside, with no lock, by searching down for an entry in
 * the address map. The answer is right if the block stays live meanwhile, since only its first and
 * last granules have entries. */
static COLD enum heap_place locate_unlocked(const void *address, struct heap_block *block) {
    const char *at = address;
    while (leaf_of(at) && !address_map_span(at)) at -= GRANULE;
    const struct span *span = address_map_span(at);
    bool is_inside = span && span_use(span) == SPAN_LARGE && span->start <= (const char *)address &&
                     (const char *)address < span_end(span);
    return is_inside ? locate_in(span, address, block) : HEAP_FOREIGN;
}

enum heap_place heap_locate(const void *address, struct heap_block *block) {
    if (!leaf_of(address) || (uint64_t)(uintptr_t)address >> 48) return HEAP_FOREIGN;
    struct span *span = address_map_span(address);
    if (span && span_use(span) > SPAN_BUSY) return locate_in(span, address, block);
    enum heap_place place = HEAP_FOREIGN;
    bool saw_all = true;
    for (struct arena *arena = arenas; place == HEAP_FOREIGN && arena < arenas_end(); arena++) {
        bool is_locked = arena_lock_briefly(arena);
        saw_all &= is_locked;
        if (is_locked && page_containing(arena, address))
            place = locate_in(span_containing(address), address, block);
        if (is_locked) arena_unlock(arena);
    }
    return place != HEAP_FOREIGN || saw_all ? place : locate_unlocked(address, block);
}

bool heap_lock_all(uint64_t limit_ns) {
    return thread_heaps_lock_all(limit_ns);
}

void heap_unlock_all(void) {
    thread_heaps_unlock_all();
}

void heap_before_fork(void) {
    thread_heaps_pause();
}

void heap_after_fork(bool in_child) {
    if (in_child) {
        arenas_after_fork();
        thread_heaps_after_fork();
        housekeeping_after_fork();
    }
    thread_heaps_resume();
}
