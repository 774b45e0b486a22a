/* Compiles a class's fields to tokens. The compiler runs twice: first to check the fields and count
 * the tokens, and then to write them. */
#include "class.h"

#include "../common/base.h"

/* DEEPEST_STRUCT stops the compiler in a struct that contains itself. An inline array of up to
 * LONGEST_UNROLLED references becomes plain TOKEN_REFs, which the marker handles fastest. Unrolling
 * longer arrays would only make the tokens long. */
enum { DEEPEST_STRUCT = 64, LONGEST_UNROLLED = 8 };
#define OUTSIDE_STRUCT "lies outside its struct; check the size and the type"
#define LARGEST_OFFSET (UINT32_MAX >> OPERATION_BITS)

struct compiler {
    uint32_t *tokens; /* NULL while counting */
    const char **names;
    size_t count;
    unsigned depth, loops;
    bool calls_back;
    const char *error, *bad_field;
};

/* The bytes that a list of fields describes, counted from the object or from a loop's element. */
struct extent {
    size_t offset, size;
};

static void emit_words(struct compiler *compiler, const void *words, size_t size) {
    if (compiler->tokens) memcpy(compiler->tokens + compiler->count, words, size);
    compiler->count += size / sizeof(uint32_t);
}

static void emit(struct compiler *compiler, enum token_operation operation, size_t offset,
                 const char *name) {
    uint32_t token = (uint32_t)offset << OPERATION_BITS | operation;
    if (compiler->tokens) compiler->names[compiler->count] = name;
    emit_words(compiler, &token, sizeof token);
}

static bool fits(size_t offset, size_t size, size_t within) {
    return offset <= within && size <= within - offset;
}

static const char *error_in_array(const struct sumac_gc_field *field, size_t within) {
    size_t bytes;
    if (!field->element && field->element_size != sizeof(void *))
        return "is not a pointer; give the list of its fields";
    if (!field->element_size || field->element_size > LARGEST_OFFSET)
        return "has elements that are empty or too large";
    if (field->kind == SUMAC_GC_KIND_INLINE) {
        if (__builtin_mul_overflow(field->element_size, field->count, &bytes))
            return OUTSIDE_STRUCT;
        return fits(field->offset, bytes, within) ? NULL : OUTSIDE_STRUCT;
    }
    if (!fits(field->offset, sizeof(void *), within) ||
        !fits(field->count, field->count_size, within))
        return OUTSIDE_STRUCT;
    if (field->count_size > 8 || __builtin_popcount(field->count_size) != 1)
        return "has a count that is not an integer";
    return NULL;
}

static const char *error_in(const struct compiler *compiler, const struct sumac_gc_field *field,
                            struct extent extent) {
    if (field->kind > SUMAC_GC_KIND_CALLBACK)
        return "is of no known kind; is SUMAC_GC_END missing?";
    if (compiler->depth == DEEPEST_STRUCT || compiler->loops == DEEPEST_LOOP)
        return "nests too deeply or contains itself; make its elements objects, or use a callback";
    if (field->kind == SUMAC_GC_KIND_CALLBACK) {
        if (!field->trace) return "has no callback";
        return field->offset > extent.size ? OUTSIDE_STRUCT : NULL;
    }
    bool is_pointer = !field->element || field->kind == SUMAC_GC_KIND_POINTED;
    if (is_pointer && (extent.offset + field->offset) % sizeof(void *))
        return "is a misaligned pointer; do not pack its struct";
    return error_in_array(field, extent.size);
}

static void compile_fields(struct compiler *compiler, const struct sumac_gc_field *fields,
                           struct extent extent);

static void compile_element(struct compiler *compiler, const struct sumac_gc_field *field,
                            size_t offset) {
    if (field->element)
        compile_fields(compiler, field->element, (struct extent){offset, field->element_size});
    else
        emit(compiler, TOKEN_REF, offset, field->name);
}

static void compile_array(struct compiler *compiler, const struct sumac_gc_field *field,
                          struct extent extent) {
    struct loop_operands loop = {.stride = field->element_size, .in_use = field->in_use};
    loop.span = field->kind == SUMAC_GC_KIND_INLINE
                    ? (struct span_operands){0, field->count}
                    : (struct span_operands){field->count_size, extent.offset + field->count};
    if (!field->element && !field->in_use) {
        emit(compiler, TOKEN_REFS, extent.offset + field->offset, field->name);
        emit_words(compiler, &loop.span, sizeof loop.span);
        return;
    }

    loop.owner = extent.offset;
    emit(compiler, TOKEN_LOOP, extent.offset + field->offset, field->name);
    size_t operands_at = compiler->count;
    compiler->count += WORDS_OF(loop);
    compiler->loops++;
    compile_element(compiler, field, 0);
    compiler->loops--;
    emit(compiler, TOKEN_END, 0, NULL);
    loop.body_words = compiler->count - operands_at - WORDS_OF(loop);
    if (compiler->tokens) memcpy(compiler->tokens + operands_at, &loop, sizeof loop);
    compiler->calls_back |= field->in_use != NULL;
}

static void compile_field(struct compiler *compiler, const struct sumac_gc_field *field,
                          struct extent extent) {
    compiler->error = error_in(compiler, field, extent);
    if (compiler->error) {
        compiler->bad_field = field->kind <= SUMAC_GC_KIND_CALLBACK ? field->name : NULL;
    } else if (field->kind == SUMAC_GC_KIND_CALLBACK) {
        emit(compiler, TOKEN_CALLBACK, extent.offset + field->offset, field->name);
        emit_words(compiler, &field->trace, sizeof field->trace);
        compiler->calls_back = true;
    } else if (field->kind == SUMAC_GC_KIND_INLINE && field->count == 1) {
        compile_element(compiler, field, extent.offset + field->offset);
    } else if (field->kind == SUMAC_GC_KIND_INLINE && !field->element &&
               field->count <= LONGEST_UNROLLED) {
        for (size_t i = 0; i < field->count; i++)
            compile_element(compiler, field, extent.offset + field->offset + i * sizeof(void *));
    } else {
        compile_array(compiler, field, extent);
    }
}

static void compile_fields(struct compiler *compiler, const struct sumac_gc_field *fields,
                           struct extent extent) {
    compiler->depth++;
    for (; fields && fields->kind != SUMAC_GC_KIND_END && !compiler->error; fields++)
        compile_field(compiler, fields, extent);
    compiler->depth--;
}

static void compile(struct compiler *compiler, const struct sumac_gc_class_info *info) {
    const sumac_gc_class *parent = info->parent;
    if (parent) {
        size_t inherited = parent->token_count - 1;
        if (compiler->tokens)
            memcpy(compiler->names, parent->field_names, inherited * sizeof *compiler->names);
        emit_words(compiler, parent->tokens, inherited * sizeof *parent->tokens);
        compiler->calls_back = parent->calls_back;
    }
    compile_fields(compiler, info->fields, (struct extent){0, info->size});
    emit(compiler, TOKEN_END, 0, NULL);
}

static const sumac_gc_class *refuse(const char *name, const char *why) {
    MISUSE("sumac_gc_define_class: %s %s", name, why);
    return NULL;
}

/* A game need not keep its pointer to a class. This list keeps every class reachable, so that a
 * leak checker does not report them. Nothing walks the list, so its exchange pairs with nothing. */
static const sumac_gc_class *_Atomic newest_class __attribute__((used));

/* The class, its field names, its tokens and its name share one block, in that order. */
static const sumac_gc_class *build(const struct sumac_gc_class_info *info, size_t count) {
    size_t tables = count * (sizeof(char *) + sizeof(uint32_t));
    sumac_gc_class *type = bookkeeping_alloc(1, sizeof *type + tables + strlen(info->name) + 1);
    if (!type) {
        fputs("sumac: sumac_gc_define_class: out of memory\n", stderr);
        return NULL;
    }
    struct compiler compiler = {.names = (const char **)(type + 1)};
    uint32_t *tokens = compiler.tokens = (uint32_t *)(compiler.names + count);
    compile(&compiler, info);

    const sumac_gc_class *parent = info->parent;
    *type = (sumac_gc_class){
        .tokens = tokens,
        .calls_back = compiler.calls_back,
        .has_steps = info->begin_destroy || info->is_ready || info->finish_destroy ||
                     (parent && parent->has_steps),
        .has_members = info->free_members || (parent && parent->has_members),
        .info = *info,
        .token_count = count,
        .field_names = compiler.names,
    };
    while (operation_of(tokens[type->leading_refs]) == TOKEN_REF) type->leading_refs++;
    char *name = (char *)(tokens + count);
    stpcpy(name, info->name);
    type->info.name = name;
    type->earlier = atomic_exchange_explicit(&newest_class, type, memory_order_relaxed);
    return type;
}

const sumac_gc_class *sumac_gc_define_class(const struct sumac_gc_class_info *info, size_t size) {
    struct sumac_gc_class_info known;
    size_t least = offsetof(struct sumac_gc_class_info, free_members) + sizeof known.free_members;
    if (!info || size < least) return refuse("it", "needs a declaration and sizeof *info");
    bool is_known = versioned_read(&known, sizeof known, info, size);
    if (!known.name) known.name = "object";
    if (!is_known) return refuse(known.name, "needs a later libsumac-engine");
    if (!known.size || known.size > LARGEST_OFFSET)
        return refuse(known.name, "needs a size, of less than 512 MB");
    if (known.parent && known.size < known.parent->info.size)
        return refuse(known.name, "is smaller than its parent, which must be its first member");

    struct compiler counter = {0};
    compile(&counter, &known);
    if (!counter.error) return build(&known, counter.count);
    MISUSE("sumac_gc_define_class: in %s, the field %s %s", known.name,
           counter.bad_field ? counter.bad_field : "after the last", counter.error);
    return NULL;
}
