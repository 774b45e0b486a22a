/* Visits an object's references by running its class's tokens. The code is inlined into each caller
 * along with the visitor, and has no state of its own. */
#pragma once

#include "class.h"

/* What a game's trace callback reports its references to. The marker and the search for chains each
 * embed one. */
struct sumac_gc_tracer {
    void *(*trace)(sumac_gc_tracer *tracer, void *object);
    const uint32_t *token; /* the token of the callback that is running */
};

/* `*slot` held `object`, which is not NULL, when it was read. */
typedef void scan_visitor_fn(sumac_gc_tracer *tracer, void **slot, void *object,
                             const uint32_t *token);

struct span {
    char *start;
    size_t count;
};

struct loop {
    struct loop_operands operands;
    const uint32_t *body;
    char *outer_base;
    struct span span;
    size_t next;
};

static inline size_t read_count(const void *at, uint32_t size) {
    union {
        uint8_t of1;
        uint16_t of2;
        uint32_t of4;
        uint64_t of8;
    } count;
    switch (size) {
    case 1:
        return memcpy(&count, at, 1), count.of1;
    case 2:
        return memcpy(&count, at, 2), count.of2;
    case 4:
        return memcpy(&count, at, 4), count.of4;
    default:
        return memcpy(&count, at, 8), (size_t)count.of8;
    }
}

static inline struct span span_at(char *base, char *field, struct span_operands operands) {
    if (!operands.count_size) return (struct span){field, operands.count};
    char *start;
    memcpy(&start, field, sizeof start);
    return (struct span){start, start ? read_count(base + operands.count, operands.count_size) : 0};
}

/* Finds the next element that is in use. */
static inline bool loop_advance(struct loop *loop, char **element) {
    const struct loop_operands *operands = &loop->operands;
    while (loop->next < loop->span.count) {
        size_t index = loop->next++;
        *element = loop->span.start + index * operands->stride;
        if (!operands->in_use || operands->in_use(loop->outer_base + operands->owner, index))
            return true;
    }
    return false;
}

/* The load is relaxed, and pairs with nothing. It is atomic because two markers may scan one object
 * at once, and either may store NULL in the field. */
__attribute__((always_inline)) static inline void scan_reference(char *field, const uint32_t *token,
                                                                 scan_visitor_fn *visit,
                                                                 sumac_gc_tracer *tracer) {
    void *object = __atomic_load_n((void **)field, __ATOMIC_RELAXED);
    if (object) visit(tracer, (void **)field, object, token);
}

__attribute__((always_inline)) static inline void
scan(void *object, const uint32_t *tokens, scan_visitor_fn *visit, sumac_gc_tracer *tracer) {
    struct loop loops[DEEPEST_LOOP], *loop = loops;
    char *base = object;
    for (const uint32_t *next = tokens;;) {
        const uint32_t *token = next++;
        char *field = base + (*token >> OPERATION_BITS);
        enum token_operation operation = operation_of(*token);

        if (__builtin_expect(operation == TOKEN_REF, 1)) {
            scan_reference(field, token, visit, tracer);
        } else if (operation == TOKEN_END) {
            if (__builtin_expect(loop == loops, 1)) return;
            if (loop_advance(loop - 1, &base))
                next = loop[-1].body;
            else
                base = (--loop)->outer_base;
        } else if (operation == TOKEN_REFS) {
            struct span span = span_at(base, field, (struct span_operands){next[0], next[1]});
            next += WORDS_OF(struct span_operands);
            for (size_t i = 0; i < span.count; i++)
                scan_reference(span.start + i * sizeof(void *), token, visit, tracer);
        } else if (operation == TOKEN_LOOP) {
            memcpy(&loop->operands, next, sizeof loop->operands);
            loop->body = next + WORDS_OF(struct loop_operands);
            loop->outer_base = base;
            loop->span = span_at(base, field, loop->operands.span);
            loop->next = 0;
            /* Jump to the body's TOKEN_END, which advances to the first element or leaves the
             * loop. */
            next = loop->body + loop->operands.body_words - 1;
            loop++;
        } else {
            sumac_gc_trace_fn *trace;
            memcpy(&trace, next, sizeof trace);
            next += WORDS_OF(trace);
            tracer->token = token;
            trace(field, tracer);
        }
    }
}
