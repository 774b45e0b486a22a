/* The set of modules that a command has met, and the state that their look-ups share. It owns every
 * module, frame and name that this folder returns, and they last until symbols_free. It has no
 * lock: use it from one thread. */
#pragma once

#include "symbols/module.h"

/* A function that only passes its callers' requests on to an allocator. */
struct wrapper {
    const struct frame *frame;
    guint stacks; /* how many stacks would have had it as their site */
};

typedef struct symbols {
    struct search *search;
    GHashTable *modules; /* by build id and path */
    struct module *program;
    struct module *no_module;    /* owns the frames that are outside every module */
    struct module *scripts;      /* owns the frames that stand for scripts' lines */
    struct module *generated;    /* owns the frames of named functions in generated code */
    GHashTable *generated_names; /* by name: the offset in `generated` */
    GHashTable *script_lines;    /* by "FILE:LINE": the offset in `scripts` */
    GHashTable *wrappers;        /* by frame_function: a struct wrapper, which is never a site */
    GPtrArray *skip;             /* of patterns */
    GHashTable *skip_used;       /* the patterns in `skip` that have matched a frame */
    GStringChunk *strings;
    GHashTable *names; /* the demangled and short forms of each mangled name */
} Symbols;

/* `options` may be NULL. */
struct symbols *symbols_new(const struct search_options *options);
void symbols_free(struct symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* Adds patterns, separated by semicolons, for frames that are never a block's site. Call it before
 * any stack is examined, because the verdict on each frame is cached. */
bool symbols_skip(struct symbols *symbols, const char *patterns, GError **error);

/* symbols_new and symbols_skip for what the user typed. Fails if a directory is missing or a
 * pattern is bad. `skip` is NULL or NULL-terminated. */
struct symbols *symbols_from_arguments(const struct search_options *options, char **skip,
                                       GError **error);

/* Returns the module for a path and a build id, which is in hex. The same pair always gives the
 * same module. Builds that have no id are told apart by `modified_ns`, the time of the file, which
 * is 0 if it is unknown. */
struct module *symbols_module(struct symbols *symbols, const char *path, const char *build_id,
                              uint64_t modified_ns, bool is_program);

/* Frees `text` and returns a lasting copy. Equal strings give the same pointer. */
const char *symbols_intern(struct symbols *symbols, char *text);
