/* Marks are read and written as relaxed atomics that pair with nothing. Two markers that race for
 * an object both scan it, which is harmless and cheaper than a locked instruction for every object.
 */
#include "marker.h"

#include "../common/list.h"

enum {
    /* The length of the queue. A shorter one would not hide the latency of memory, and a much
     * longer one would exceed the prefetches that a processor can have in flight. */
    PREFETCHED = 16,

    /* The references in one slice. Work is shared and the clock is read between slices, so longer
     * slices would leave workers idle, and shorter ones would cost more. */
    SLICE_STEPS = 1024,
    /* The range of the number of slices between two trials of the other order of marking. */
    SHORTEST_SAMPLE_GAP = 4,
    LONGEST_SAMPLE_GAP = 128,
};

#define MARKER_OF(at) ITEM_OF(at, struct marker, tracer)

static size_t stack_size(const struct marker *marker) {
    return (size_t)(marker->top - marker->stack);
}

static bool grow(struct marker *marker) {
    size_t size = stack_size(marker);
    bool is_inline = marker->stack == marker->inline_stack;
    struct reference *stack =
        bookkeeping_resize(is_inline ? NULL : marker->stack, 4 * size, sizeof *stack);
    if (!stack) return false;
    if (is_inline) memcpy(stack, marker->inline_stack, sizeof marker->inline_stack);
    marker->stack = stack;
    marker->top = stack + size;
    marker->end = stack + 4 * size;
    return true;
}

static enum mark mark_of(const struct header *header) {
    return __atomic_load_n(&header->mark, __ATOMIC_RELAXED);
}

static void clear_slot(struct reference reference) {
    if (reference.slot) __atomic_store_n(reference.slot, NULL, __ATOMIC_RELAXED);
}

__attribute__((noinline, cold)) static void push_when_full(struct marker *marker,
                                                           struct reference reference) {
    if (!marker->cannot_grow && grow(marker)) {
        *marker->top++ = reference;
        return;
    }
    marker->cannot_grow = true;
    struct header *header = header_of(reference.object);
    uint8_t mark = mark_of(header);
    if (is_pending_kill(header)) {
        clear_slot(reference);
    } else if (mark != marker->colour) {
        __atomic_compare_exchange_n(&header->mark, &mark, MARK_DEFERRED, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        marker->deferred = true;
    }
}

static inline void push(sumac_gc_tracer *tracer, void **slot, void *object, const uint32_t *token) {
    (void)token;
    struct marker *marker = MARKER_OF(tracer);
    if (__builtin_expect(marker->top == marker->end, 0))
        push_when_full(marker, (struct reference){object, slot});
    else
        *marker->top++ = (struct reference){object, slot};
}

static bool check_reference(const struct marker *marker, const void *object,
                            const uint32_t *token) {
    const struct header *header = header_of(object);
    bool is_object = (uintptr_t)object % _Alignof(struct header) == 0 && table_holds(header);
    if (is_object && set_has(SET_LIVE, header->index)) return true;
    struct sumac_labelled_site site = {"its holder was allocated at",
                                       sumac_block_info(marker->source).site};
    misuse_report(NULL, &site, 1, "bad reference: the field %s of the %s at %p holds %p, which %s",
                  class_field_name(marker->source_type, token), marker->source_type->info.name,
                  marker->source, object,
                  is_object ? "is being destroyed; a dying object cannot be brought back"
                            : "is not an object or has been collected; was it kept only in a local "
                              "variable or an undeclared field?");
    return false;
}

static void push_checked(sumac_gc_tracer *tracer, void **slot, void *object,
                         const uint32_t *token) {
    if (check_reference(MARKER_OF(tracer), object, token))
        push(tracer, slot, object, token);
    else
        clear_slot((struct reference){object, slot});
}

static void *trace(sumac_gc_tracer *tracer, void *object) {
    if (mode_is_tracking() && !check_reference(MARKER_OF(tracer), object, tracer->token))
        return NULL;
    if (is_pending_kill(header_of(object))) return NULL;
    push(tracer, NULL, object, NULL);
    return object;
}

void *sumac_gc_trace(sumac_gc_tracer *tracer, void *object) {
    return object ? tracer->trace(tracer, object) : NULL;
}

/* Runs a class's tokens from `first` on. */
__attribute__((noinline)) static void scan_rest(struct marker *marker, void *address,
                                                const sumac_gc_class *type, size_t first) {
    if (!mode_is_tracking()) {
        scan(address, type->tokens + first, push, &marker->tracer);
        return;
    }
    marker->source = address;
    marker->source_type = type;
    scan(address, type->tokens + first, push_checked, &marker->tracer);
}

/* Marks the object, and returns whether this marker should scan it. An object whose class has
 * callbacks is marked by an atomic exchange, so that only one marker runs those callbacks. */
static inline bool try_mark(struct reference reference, enum mark colour) {
    struct header *header = header_of(reference.object);
    if (mark_of(header) == colour) return false;
    if (__builtin_expect(is_pending_kill(header), 0)) {
        clear_slot(reference);
        return false;
    }
    if (__builtin_expect(header->type->calls_back, 0))
        return __atomic_exchange_n(&header->mark, colour, __ATOMIC_RELAXED) != colour;
    __atomic_store_n(&header->mark, colour, __ATOMIC_RELAXED);
    return true;
}

/* Pushes the plain references that make up most classes, and returns the new top. */
static inline struct reference *push_leading(struct reference *top, char *object,
                                             const uint32_t *tokens, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void **slot = (void **)(object + (tokens[i] >> OPERATION_BITS));
        void *target = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (target) *top++ = (struct reference){target, slot};
    }
    return top;
}

/* Reads the reference one word at a time, as it was pushed. A single wide load would stall until
 * both stores had completed. */
static inline struct reference pop(struct reference **top) {
    const volatile struct reference *reference = --*top;
    return (struct reference){reference->object, reference->slot};
}

/* Follows up to SLICE_STEPS references through a queue of length `width`. The stack's top stays in
 * a register, and is stored in the marker only around the calls that need it. */
__attribute__((always_inline)) static inline void run_slice(struct marker *marker, size_t width) {
    struct reference queue[PREFETCHED], *top = marker->top;
    size_t in = 0, out = 0;
    enum mark colour = marker->colour;
    bool checked = mode_is_tracking();
    for (;;) {
        while (in - out < width && top != marker->stack && in < SLICE_STEPS) {
            struct reference *next = &queue[in++ % width];
            *next = pop(&top);
            __builtin_prefetch(header_of(next->object), 1);
            __builtin_prefetch((char *)next->object + 31);
        }
        if (in == out) break;
        struct reference reference = queue[out++ % width];
        struct header *header = header_of(reference.object);
        if (!try_mark(reference, colour)) continue;
        size_t index = header->index;
        *(marker->bitmap ? &marker->bitmap[index / 64] : set_word(SET_MARKED, index / 64)) |=
            bit_of(index);

        const sumac_gc_class *type = header->type;
        size_t leading = type->leading_refs;
        if (checked || (size_t)(marker->end - top) < leading) leading = 0;
        top = push_leading(top, reference.object, type->tokens, leading);
        if (type->tokens[leading] == TOKEN_END) continue;
        marker->top = top;
        scan_rest(marker, reference.object, type, leading);
        top = marker->top;
    }
    marker->top = top;
}

/* Now and then one slice is run in the other order, and the faster order is kept. */
static void tune_prefetching(struct prefetch_tuner *tuner, uint64_t slice_ns) {
    if (tuner->slices_to_sample--) {
        tuner->last_ns = slice_ns;
    } else if (slice_ns < tuner->last_ns) {
        tuner->prefetches = !tuner->prefetches;
        tuner->slices_to_sample = tuner->sample_gap = SHORTEST_SAMPLE_GAP;
    } else {
        tuner->slices_to_sample = tuner->sample_gap =
            smaller(2 * tuner->sample_gap, LONGEST_SAMPLE_GAP);
    }
}

bool marker_run(struct marker *marker) {
    uint64_t start = monotonic_ns();
    bool is_sample = !marker->tuner.slices_to_sample;
    if (marker->tuner.prefetches != is_sample)
        run_slice(marker, PREFETCHED);
    else
        run_slice(marker, 1);
    if (marker->top == marker->stack) return false;
    tune_prefetching(&marker->tuner, monotonic_ns() - start);
    return true;
}

void marker_add_root(struct marker *marker, struct header *header) {
    push(&marker->tracer, NULL, header + 1, NULL);
}

void marker_add_holder(struct marker *marker, void *address, const sumac_gc_class *layout) {
    scan_rest(marker, address, layout, 0);
}

/* The oldest references lead to the most work. So giving away every second one, starting from the
 * oldest, shares the work about evenly. */
size_t marker_split(struct marker *marker, struct reference *into, size_t capacity) {
    struct reference *stack = marker->stack;
    size_t count = smaller(stack_size(marker) / 2, capacity);
    for (size_t i = 0; i < count; i++) {
        into[i] = stack[2 * i + 1];
        stack[i] = stack[2 * i];
    }
    size_t moved = smaller(count, stack_size(marker) - 2 * count);
    memcpy(stack + count, marker->top - moved, moved * sizeof *stack);
    marker->top -= count;
    return count;
}

void marker_receive(struct marker *marker, const struct reference *from, size_t count) {
    memcpy(marker->top, from, count * sizeof *from);
    marker->top += count;
}

void marker_start(struct marker *marker, enum mark colour, uint64_t *bitmap) {
    marker->tracer.trace = trace;
    marker->stack = marker->top = marker->inline_stack;
    marker->end = marker->stack + MARKER_INLINE_STACK;
    marker->bitmap = bitmap;
    marker->colour = colour;
    marker->tuner = (struct prefetch_tuner){true, SHORTEST_SAMPLE_GAP, SHORTEST_SAMPLE_GAP, 0};
    marker->cannot_grow = marker->deferred = false;
}

void marker_stop(struct marker *marker) {
    if (marker->stack != marker->inline_stack) sumac_free(marker->stack);
}
