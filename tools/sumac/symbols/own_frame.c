#include "symbols/own_frame.h"

#include "binary/names.h"
#include "common/text.h"
#include "format/libraries.h"
#include "symbols/lookup.h"
#include "symbols/pattern.h"
#include "symbols/tail_calls.h"

#include <string.h>

enum {
    /* How many calls deep an allocator may go before it reaches malloc. If this is too low, an
     * allocator's helper becomes the site. Each further call costs a look-up for every stack. */
    ALLOCATOR_DEPTH = 4,
    /* The code at a program's entry point, which only calls libc, is shorter than this. */
    ENTRY_CODE_SIZE = 64,
};

static const char *const system_library_dirs[] = {
    "/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/", NULL};
static const char *const system_header_dirs[] = {"/usr/include/",
                                                 "/usr/local/include/",
                                                 "/include/c++/",
                                                 "/lib/gcc/",
                                                 "/lib/clang/",
                                                 "/libstdc++-v3/",
                                                 "/library/alloc/src/", /* Rust's */
                                                 "/library/core/src/",
                                                 "/library/std/src/",
                                                 "/rust/deps/",
                                                 "/vendor/hashbrown",
                                                 NULL};
static const char *const runtime_functions[] = {"std::",        "__gnu_cxx::", "__cxa_",
                                                "__cxxabiv1::", "__rust_",     "__rdl_",
                                                "__rg_",        "__rustc",     NULL};

static bool contains_any(const char *text, const char *const *parts) {
    for (; text && *parts; parts++)
        if (strstr(text, *parts)) return true;
    return false;
}

/* Distributions install a game's own libraries among the system's. They are recognised by name, as
 * liblove-11.4.so for love-11.4, or by directory, as /usr/lib/openarena/game.so. */
static bool is_named_after(const struct module *program, const struct module *library) {
    if (!program) return false;
    g_autofree char *stem = g_strndup(program->name, strcspn(program->name, "-._"));
    g_autofree char *as_library = g_strconcat("lib", stem, NULL);
    g_autofree char *as_dir = g_strconcat("/", stem, NULL);
    return strlen(stem) >= 3 &&
           (g_str_has_prefix(library->name, as_library) || strstr(library->path, as_dir));
}

static enum owner skip_by(const struct symbols *symbols, guint pattern) {
    g_hash_table_add(symbols->skip_used, symbols->skip->pdata[pattern]);
    return OWNER_SKIPPED;
}

static enum owner find_module_owner(const struct symbols *symbols, const struct module *module) {
    if (module->is_program) return OWNER_GAME;
    if (module->traits & LIBRARY_SUMAC) return OWNER_ALLOCATOR;
    if (module->traits & LIBRARY_NEVER_A_SITE) return OWNER_RUNTIME;
    if (module->traits & LIBRARY_KNOWN) return OWNER_SYSTEM;
    bool is_system = starts_with_any(module->path, system_library_dirs) &&
                     !strstr(module->path, "/games/") && !is_named_after(symbols->program, module);
    return is_system ? OWNER_SYSTEM : OWNER_GAME;
}

static enum owner module_owner(const struct symbols *symbols, struct module *module) {
    if (!module) return OWNER_NOBODY;
    if (module->owner) return module->owner;
    module->owner = find_module_owner(symbols, module);
    module->is_the_games = module->owner == OWNER_GAME;
    for (guint i = 0; i < symbols->skip->len && module->owner != OWNER_SKIPPED; i++)
        if (pattern_matches_module(symbols->skip->pdata[i], module))
            module->owner = skip_by(symbols, i);
    return module->owner;
}

/* A module that `skip` matches is still the game's. */
bool module_is_the_games(const struct symbols *symbols, struct module *module) {
    return module && module_owner(symbols, module) && module->is_the_games;
}

static bool is_entry_code(struct address address) {
    uint64_t entry = address.module->is_program ? module_entry(address.module) : 0;
    return entry && address.offset - entry < ENTRY_CODE_SIZE;
}

static enum owner find_frame_owner(const struct symbols *symbols, const struct frame *frame) {
    enum owner owner = module_owner(symbols, frame->address.module);
    if (owner < OWNER_SKIPPED) return owner;
    if (name_is_allocator(frame->function) ||
        (frame->file && strstr(frame->file, "include/sumac/")))
        return OWNER_ALLOCATOR;
    if (contains_any(frame->file, system_header_dirs) ||
        starts_with_any(frame->function, runtime_functions) ||
        (!frame->file && frame->is_rusts_own))
        return OWNER_RUNTIME;
    if (frame->function ? !strcmp(frame->function, "_start") : is_entry_code(frame->address))
        return OWNER_RUNTIME;
    for (guint i = 0; i < symbols->skip->len; i++)
        if (pattern_matches(symbols->skip->pdata[i], frame)) return skip_by(symbols, i);
    return owner;
}

static enum owner frame_owner(struct symbols *symbols, const struct frame *frame) {
    struct cached_frame *cached = (struct cached_frame *)frame;
    if (!cached->owner) cached->owner = find_frame_owner(symbols, frame);
    bool is_wrapper = cached->owner == OWNER_GAME && g_hash_table_size(symbols->wrappers) &&
                      g_hash_table_contains(symbols->wrappers, frame_function(symbols, frame));
    return is_wrapper ? OWNER_SKIPPED : cached->owner;
}

/* Whether `frame` is a helper of `allocator`, which is one of its near callers. Anything that a
 * game's operator new or GlobalAlloc calls is part of that allocator. Sumac's engine also runs the
 * game's callbacks, so under the engine only frames from Sumac's own source tree are helpers. */
static bool is_helper_of(const struct frame *frame, const struct frame *allocator) {
    if (!allocator->function) return false;
    if (!g_str_has_prefix(allocator->function, "sumac"))
        return name_is_allocator(allocator->function);
    const char *root = allocator->file ? g_strrstr(allocator->file, "src/") : NULL;
    return root && frame->file &&
           !strncmp(frame->file, allocator->file,
                    (size_t)(root - allocator->file) + strlen("src/"));
}

static bool is_helper_of_any(struct symbols *symbols, const struct frame *frame,
                             const struct frame *outer) {
    for (; outer; outer = outer->inlined_in)
        if (frame_owner(symbols, outer) == OWNER_ALLOCATOR && is_helper_of(frame, outer))
            return true;
    return false;
}

static bool is_inside_allocator(struct symbols *symbols, const struct frame *frame,
                                const struct address *callers, size_t count) {
    if (is_helper_of_any(symbols, frame, frame->inlined_in)) return true;
    for (size_t i = 0; i < MIN(count, ALLOCATOR_DEPTH); i++) {
        if (module_owner(symbols, callers[i].module) != OWNER_GAME) break;
        if (is_helper_of_any(symbols, frame, symbols_frame(symbols, callers[i]))) return true;
    }
    return false;
}

/* The innermost of the frames at one address whose owner is at least `min_owner`, or NULL. */
static const struct frame *first_owned(struct symbols *symbols, const struct frame *frame,
                                       enum owner min_owner, const struct address *callers,
                                       size_t count) {
    for (; frame; frame = frame->inlined_in)
        if (frame_owner(symbols, frame) >= min_owner &&
            (min_owner < OWNER_GAME || !is_inside_allocator(symbols, frame, callers, count)))
            return frame;
    return NULL;
}

/* Applies first_owned to the whole stack, without opening modules whose owner is too low. Sets `at`
 * to the index of the address that has the frame. If the frame was lost to a tail call, `at` is the
 * index of the address that called it. */
static const struct frame *first_in_stack(struct symbols *symbols, const struct address *stack,
                                          size_t depth, enum owner min_owner, size_t *at) {
    for (size_t i = 0; i < depth; i++) {
        if (module_owner(symbols, stack[i].module) < min_owner) continue;
        const struct frame *tail = tail_caller(symbols, stack[i], i ? &stack[i - 1] : NULL);
        const struct frame *frame = first_owned(symbols, tail, min_owner, stack + i, depth - i);
        if (!frame)
            frame = first_owned(symbols, symbols_frame(symbols, stack[i]), min_owner, stack + i + 1,
                                depth - i - 1);
        *at = i;
        if (frame) return frame;
    }
    return NULL;
}

static const struct frame *find_own_frame(struct symbols *symbols, const struct address *stack,
                                          size_t depth, size_t *at) {
    const struct frame *frame = NULL;
    for (enum owner min_owner = OWNER_GAME; !frame && min_owner > OWNER_NOBODY; min_owner--)
        frame = first_in_stack(symbols, stack, depth, min_owner, at);
    return frame;
}

const struct frame *symbols_own_frame(struct symbols *symbols, const struct address *stack,
                                      size_t depth) {
    size_t at;
    return find_own_frame(symbols, stack, depth, &at);
}

size_t symbols_game_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                           const struct frame **frames, size_t most) {
    size_t count = 0, at = 0;
    const struct frame *frame = first_in_stack(symbols, stack, depth, OWNER_GAME, &at);
    if (frame && frame->address.offset == stack[at].offset) at++; /* not a restored tail call */
    while (count < most && (frame || (count && at < depth))) {
        if (!frame) frame = symbols_frame(symbols, stack[at++]);
        if (frame_owner(symbols, frame) == OWNER_GAME) frames[count++] = frame;
        frame = frame->inlined_in;
    }
    return count;
}

/* Finds a graphics driver that was allocating for itself. The search stops at the game's code,
 * since the driver may have called the game back. A module under any /usr/lib does not stop it,
 * because a driver's own libraries, such as LLVM, are there even in a container. */
static const struct address *find_driver(const struct symbols *symbols, const struct address *stack,
                                         size_t depth) {
    for (size_t i = 0; i < depth; i++) {
        struct module *module = stack[i].module;
        if (module && module->traits & LIBRARY_DRIVER) return &stack[i];
        if (module_is_the_games(symbols, module) && !strstr(module->path, "/usr/lib")) break;
    }
    return NULL;
}

const struct frame *symbols_driver_frame(struct symbols *symbols, const struct address *stack,
                                         size_t depth) {
    const struct address *driver = find_driver(symbols, stack, depth);
    return driver ? symbols_frame(symbols, *driver) : NULL;
}

struct module *symbols_making_library(const struct symbols *symbols, const struct address *stack,
                                      size_t depth, size_t *inside) {
    const struct address *driver = find_driver(symbols, stack, depth);
    struct module *library = driver ? driver->module : NULL;
    size_t at = driver ? (size_t)(driver - stack) : 0;
    for (; at < depth && !module_is_the_games(symbols, stack[at].module); at++)
        if (!library && stack[at].module &&
            !(stack[at].module->traits & (LIBRARY_RUNTIME | LIBRARY_SUMAC)))
            library = stack[at].module;
    *inside = at;
    return library;
}

bool frame_is_game_code(struct symbols *symbols, const struct frame *frame) {
    return frame_owner(symbols, frame) == OWNER_GAME;
}

static void list_inlined(const struct frame *frame, GPtrArray *frames) {
    for (; frame; frame = frame->inlined_in) g_ptr_array_add(frames, (void *)frame);
}

/* Frames that were lost to tail calls are restored only up to the game's own frame. Further out,
 * they cannot change the site. */
void symbols_list_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                         GPtrArray *frames) {
    size_t own = 0;
    find_own_frame(symbols, stack, depth, &own);
    for (size_t i = 0; i < depth; i++) {
        if (i <= own)
            list_inlined(tail_caller(symbols, stack[i], i ? &stack[i - 1] : NULL), frames);
        list_inlined(symbols_frame(symbols, stack[i]), frames);
    }
}
