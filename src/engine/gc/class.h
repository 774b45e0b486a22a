/* Classes, and the tokens that their fields are compiled to. A class never changes once it is
 * defined, so there is no lock.
 *
 * A token is one 32-bit word, with an operation in its low bits and an offset above them. Some have
 * operands after them. The fields of parents and of nested structs are flattened, so a plain
 * reference is always one word. */
#pragma once

#include "../common/base.h"
#include "../common/misuse.h"

#include <string.h>
#include <sumac/gc.h>

enum token_operation {
    TOKEN_REF,
    TOKEN_END,      /* of the stream, or of the element of a loop */
    TOKEN_REFS,     /* struct span_operands */
    TOKEN_LOOP,     /* struct loop_operands, then the element's tokens */
    TOKEN_CALLBACK, /* sumac_gc_trace_fn * */
};

enum { OPERATION_BITS = 3, DEEPEST_LOOP = 16 };

/* Where the elements of an array are. */
struct span_operands {
    uint32_t count_size; /* 0: the elements are at the offset; otherwise a pointer to them is */
    uint32_t count;      /* the count itself or, with a count_size, its offset */
};

struct loop_operands {
    struct span_operands span;
    uint32_t stride;
    uint32_t body_words;
    uint32_t owner; /* the offset of the struct that in_use is given */
    sumac_gc_in_use_fn *in_use;
};

#define WORDS_OF(type) (sizeof(type) / sizeof(uint32_t))

struct sumac_gc_class {
    const uint32_t *tokens;
    uint32_t leading_refs; /* how many TOKEN_REF it starts with */
    bool calls_back;       /* scanning it runs the game's callbacks */
    bool has_steps;        /* it has or inherits begin_destroy, is_ready or finish_destroy */
    bool has_members;      /* it has or inherits free_members */
    struct sumac_gc_class_info info;
    size_t token_count;
    const char **field_names;      /* for each token */
    const sumac_gc_class *earlier; /* in the list of all classes */
};

static inline enum token_operation operation_of(uint32_t token) {
    return token & ((1 << OPERATION_BITS) - 1);
}

static inline const char *class_field_name(const sumac_gc_class *type, const uint32_t *token) {
    return type->field_names[token - type->tokens];
}
