#include "heap.h"

#include <sumac/router.h>

/* How far `internal_bytes` may change before the heap's peak is sampled again. The heap slot's peak
 * can be off by about this much. A smaller step would read the heap's statistics more often, which
 * is slow. */
#define PEAK_STEP (256 * KB)

/* Statistics; none of these atomics pairs with anything. */
static atomic_size_t internal_bytes; /* the engine's own memory and the debug slot's */
static atomic_size_t internal_at_last_sample;
static atomic_size_t peak_at_last_sample; /* of the whole heap */
static atomic_size_t heap_peak, debug_in_use, debug_peak;

static size_t load(atomic_size_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Returns whether the value was a new high. */
static bool raise_to(atomic_size_t *peak, size_t value) {
    size_t old = load(peak);
    while (old < value)
        if (atomic_compare_exchange_weak(peak, &old, value)) return true;
    return false;
}

static size_t without_internal(size_t bytes) {
    return bytes - smaller(bytes, load(&internal_bytes));
}

/* Returns the heap's statistics, with only the game's memory in `in_use`. libsumac has already left
 * out the internal blocks that it tracked, which it gives in `internal`.
 *
 * The heap's own peak includes internal memory. `internal_bytes` has been nearly constant since the
 * last sample, so it can be subtracted from a peak that was reached since then. */
static struct sumac_heap_stats sample_heap(void) {
    struct sumac_heap_stats whole;
    sumac_get_heap_stats(&whole, sizeof whole);
    bool has_risen = raise_to(&peak_at_last_sample, whole.peak_in_spans);
    if (has_risen) raise_to(&heap_peak, without_internal(whole.peak_in_spans));
    whole.in_use = smaller(whole.in_use, without_internal(whole.in_use + whole.internal));
    raise_to(&heap_peak, whole.in_use);
    return whole;
}

static bool is_large_change(size_t to) {
    size_t from = load(&internal_at_last_sample);
    return larger(from, to) - smaller(from, to) >= PEAK_STEP;
}

static void change_internal(size_t by) {
    atomic_fetch_add_explicit(&internal_bytes, by, memory_order_relaxed);
}

static void sample_before_change(size_t to) {
    if (!is_large_change(to)) return;
    sample_heap();
    atomic_store_explicit(&internal_at_last_sample, to, memory_order_relaxed);
}

void *internal_alloc(size_t size) {
    sample_before_change(load(&internal_bytes) + size);
    sumac_begin_internal();
    void *block = sumac_malloc(size);
    sumac_end_internal();
    if (block) change_internal(sumac_usable_size(block));
    return block;
}

void internal_free(void *block) {
    if (!block) return;
    size_t size = sumac_usable_size(block);
    sample_before_change(load(&internal_bytes) - size);
    sumac_free(block);
    change_internal(-size);
}

/* Reports a wrong size, and returns the size that the block was allocated with. While tracking,
 * that is the block's usable size. The tracker reports bad pointers itself. */
__attribute__((noinline)) static size_t check_size(const char *name, void *block, size_t claimed,
                                                   const void *caller) {
    size_t size = sumac_usable_size(block);
    if (size && size != claimed)
        checks_report_size(name, block, size, claimed, sumac_block_info(block).site, caller);
    return size;
}

static void *heap_slot_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    return sumac_malloc(size);
}

static void heap_slot_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (mode_is_tracking()) check_size("heap", block, size, SUMAC_CALLER);
    sumac_free(block);
}

static size_t heap_slot_capacity(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)size;
    return sumac_usable_size(block);
}

/* realloc grows in place when it can, and moves huge blocks without copying. */
static void *heap_slot_move(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    if (mode_is_tracking()) check_size("heap", block, size, SUMAC_CALLER);
    return sumac_realloc(block, new_size);
}

static void heap_slot_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    struct sumac_heap_stats whole = sample_heap();
    stats->reserved = larger(without_internal(whole.mapped), whole.in_use);
    stats->in_use = whole.in_use;
    stats->peak = larger(load(&heap_peak), stats->in_use);
    stats->largest_free = whole.largest_free;
}

static const struct sumac_allocator_ops heap_ops = {
    .struct_size = sizeof heap_ops,
    .alloc = heap_slot_alloc,
    .free = heap_slot_free,
    .capacity = heap_slot_capacity,
    .move = heap_slot_move,
    .get_stats = heap_slot_stats,
};
sumac_allocator heap_allocator = {&heap_ops};

static sumac_heap *heap_of(const sumac_allocator *self) {
    return ((const struct sumac_heap_allocator *)self)->heap;
}

static void *one_heap_alloc(sumac_allocator *self, size_t size) {
    return sumac_heap_alloc(heap_of(self), size);
}

static void one_heap_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    struct sumac_heap_usage usage;
    sumac_heap_get_usage(heap_of(self), &usage, sizeof usage);
    stats->reserved = usage.in_spans;
    stats->in_use = usage.in_use;
    stats->peak = usage.peak_in_spans;
}

struct sumac_heap_allocator sumac_make_heap_allocator(sumac_heap *heap) {
    static const struct sumac_allocator_ops ops = {
        .struct_size = sizeof ops,
        .alloc = one_heap_alloc,
        .free = heap_slot_free,
        .capacity = heap_slot_capacity,
        .move = heap_slot_move,
        .get_stats = one_heap_stats,
    };
    return (struct sumac_heap_allocator){{&ops}, heap};
}

static void *debug_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block = internal_alloc(size);
    if (block) raise_to(&debug_peak, atomic_fetch_add(&debug_in_use, size) + size);
    return block;
}

static void debug_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (mode_is_tracking()) size = check_size("debug", block, size, SUMAC_CALLER);
    atomic_fetch_sub(&debug_in_use, size);
    internal_free(block);
}

static bool debug_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    size_t before = sumac_usable_size(block);
    sample_before_change(load(&internal_bytes) + new_size - size);
    if (!sumac_resize_in_place(block, new_size)) return false;
    change_internal(sumac_usable_size(block) - before);
    raise_to(&debug_peak, atomic_fetch_add(&debug_in_use, new_size - size) + new_size - size);
    return true;
}

static void debug_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    stats->in_use = load(&debug_in_use);
    stats->peak = load(&debug_peak);
}

static const struct sumac_allocator_ops debug_ops = {
    .struct_size = sizeof debug_ops,
    .alloc = debug_alloc,
    .free = debug_free,
    .resize = debug_resize,
    .get_stats = debug_stats,
};
sumac_allocator debug_allocator = {&debug_ops};
