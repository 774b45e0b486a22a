/* Marks are read and written as relaxed atomics that pair with nothing. Two markers that race for
 * an object both scan it, which is harmless and cheaper than a locked instruction for every object.
 */
#include "marker.h"

#include "../list.h"

enum { PREFETCHED = 16 };

#define MARKER_OF(at) ITEM_OF(at, struct marker, tracer)

static size_t stack_size(const struct marker *marker) {
    return (size_t)(marker->top - marker->stack);
}

static bool grow(struct marker *marker) {
    size_t size = stack_size(marker);
    bool is_own = marker->stack == marker->own_stack;
    struct reference *stack =
        bookkeeping_resize(is_own ? NULL : marker->stack, 4 * size, sizeof *stack);
    if (!stack) return false;
    if (is_own) memcpy(stack, marker->own_stack, sizeof marker->own_stack);
    marker->stack = stack;
    marker->top = stack + size;
    marker->end = stack + 4 * size;
    return true;
}

static enum mark mark_of(const struct header *header) {
    return __atomic_load_n(&header->mark, __ATOMIC_RELAXED);
}

static void clear_place(struct reference reference) {
    if (reference.place) __atomic_store_n(reference.place, NULL, __ATOMIC_RELAXED);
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
        clear_place(reference);
    } else if (mark != marker->colour) {
        __atomic_compare_exchange_n(&header->mark, &mark, MARK_DEFERRED, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        marker->deferred = true;
    }
}

static inline void push(sumac_gc_tracer *tracer, void **place, void *object,
                        const uint32_t *token) {
    (void)token;
    struct marker *marker = MARKER_OF(tracer);
    if (__builtin_expect(marker->top == marker->end, 0))
        push_when_full(marker, (struct reference){object, place});
    else
        *marker->top++ = (struct reference){object, place};
}

static bool vet(const struct marker *marker, const void *object, const uint32_t *token) {
    const struct header *header = header_of(object);
    bool is_object = (uintptr_t)object % _Alignof(struct header) == 0 && table_holds(header);
    if (is_object && set_has(SET_LIVE, header->index)) return true;
    struct sumac_labelled_site site = {"its holder was allocated at",
                                       sumac_block_info(marker->source).site};
    misuse_report(&site, 1, "bad reference: the field %s of the %s at %p holds %p, which %s",
                  class_field_name(marker->source_type, token), marker->source_type->info.name,
                  marker->source, object,
                  is_object ? "is being destroyed; a dying object cannot be brought back"
                            : "is not an object or has been collected; was it kept only in a local "
                              "variable or an undeclared field?");
    return false;
}

static void push_checked(sumac_gc_tracer *tracer, void **place, void *object,
                         const uint32_t *token) {
    if (vet(MARKER_OF(tracer), object, token))
        push(tracer, place, object, token);
    else
        clear_place((struct reference){object, place});
}

static void *trace(sumac_gc_tracer *tracer, void *object) {
    if (checks_tracking() && !vet(MARKER_OF(tracer), object, tracer->token)) return NULL;
    if (is_pending_kill(header_of(object))) return NULL;
    push(tracer, NULL, object, NULL);
    return object;
}

void *sumac_gc_trace(sumac_gc_tracer *tracer, void *object) {
    return object ? tracer->trace(tracer, object) : NULL;
}

__attribute__((noinline)) static void scan_checked(struct marker *marker, void *address,
                                                   const sumac_gc_class *type) {
    marker->source = address;
    marker->source_type = type;
    scan(address, type, push_checked, &marker->tracer);
}

/* Whether this marker is to scan the object. The game's callbacks run on only one. */
static inline bool claim(const struct marker *marker, struct header *header) {
    if (header->type->calls_back)
        return __atomic_exchange_n(&header->mark, marker->colour, __ATOMIC_RELAXED) !=
               marker->colour;
    __atomic_store_n(&header->mark, marker->colour, __ATOMIC_RELAXED);
    return true;
}

__attribute__((always_inline)) static inline void follow(struct marker *marker,
                                                         struct reference reference, bool checked) {
    struct header *header = header_of(reference.object);
    if (mark_of(header) == marker->colour) return;
    if (__builtin_expect(is_pending_kill(header), 0)) {
        clear_place(reference);
        return;
    }
    if (!claim(marker, header)) return;
    size_t word = header->index / 64;
    *(marker->bitmap ? &marker->bitmap[word] : set_word(SET_MARKED, word)) |= bit_of(header->index);
    if (checked)
        scan_checked(marker, reference.object, header->type);
    else
        scan(reference.object, header->type, push, &marker->tracer);
}

bool marker_run(struct marker *marker, size_t steps) {
    struct reference queue[PREFETCHED];
    size_t in = 0, out = 0;
    bool checked = checks_tracking();
    for (;;) {
        while (in - out < PREFETCHED && marker->top != marker->stack && in < steps) {
            struct reference reference = *--marker->top;
            __builtin_prefetch(header_of(reference.object), 1);
            __builtin_prefetch((char *)reference.object + 31);
            queue[in++ % PREFETCHED] = reference;
        }
        if (in == out) return marker->top != marker->stack;
        follow(marker, queue[out++ % PREFETCHED], checked);
    }
}

void marker_add_root(struct marker *marker, struct header *header) {
    push(&marker->tracer, NULL, header + 1, NULL);
}

void marker_add_holder(struct marker *marker, void *address, const sumac_gc_class *layout) {
    if (checks_tracking())
        scan_checked(marker, address, layout);
    else
        scan(address, layout, push, &marker->tracer);
}

/* The oldest references lead to the most work. */
size_t marker_give(struct marker *marker, struct reference *into, size_t capacity) {
    size_t count = smaller(stack_size(marker) / 2, capacity);
    marker->top -= count;
    memcpy(into, marker->stack, count * sizeof *into);
    memcpy(marker->stack, marker->top, count * sizeof *into);
    return count;
}

void marker_receive(struct marker *marker, const struct reference *from, size_t count) {
    memcpy(marker->top, from, count * sizeof *from);
    marker->top += count;
}

void marker_start(struct marker *marker, enum mark colour, uint64_t *bitmap) {
    marker->tracer.trace = trace;
    marker->stack = marker->top = marker->own_stack;
    marker->end = marker->stack + MARKER_OWN_STACK;
    marker->bitmap = bitmap;
    marker->colour = colour;
    marker->cannot_grow = marker->deferred = false;
}

void marker_stop(struct marker *marker) {
    if (marker->stack != marker->own_stack) sumac_free(marker->stack);
}
