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
    TOKEN_END,      /* ends the class's tokens, or those of a loop's element */
    TOKEN_REFS,     /* an array of references; a struct span_operands follows */
    TOKEN_LOOP,     /* any other array; a struct loop_operands and the element's tokens follow */
    TOKEN_CALLBACK, /* a pointer to a sumac_gc_trace_fn follows */
};

enum { OPERATION_BITS = 3, DEEPEST_LOOP = 16 };

/* Where the elements of an array are. */
struct span_operands {
    /* 0 for an inline array, whose elements are at the token's offset. Otherwise the offset holds a
     * pointer to the elements, and this is the size of the field that counts them. */
    uint32_t count_size;
    uint32_t count; /* an inline array's length, or else the offset of the count's field */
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
    uint32_t leading_refs; /* how many TOKEN_REFs the tokens start with */
    bool calls_back;       /* scanning it runs the game's callbacks */
    bool has_steps;        /* it has or inherits begin_destroy, is_ready or finish_destroy */
    bool has_members;      /* it has or inherits free_members */
    struct sumac_gc_class_info info;
    size_t token_count;
    const char **field_names;      /* the name of each token's field */
    const sumac_gc_class *earlier; /* in the list of all classes */
};

static inline enum token_operation operation_of(uint32_t token) {
    return token & ((1 << OPERATION_BITS) - 1);
}

static inline const char *class_field_name(const sumac_gc_class *type, const uint32_t *token) {
    return type->field_names[token - type->tokens];
}
