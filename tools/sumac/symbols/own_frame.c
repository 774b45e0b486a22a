/* Which frame of a stack is the game's own. */
#include "symbols/error.h"
#include "symbols/module.h"
#include "symbols/pattern.h"

#include <string.h>

enum {
    /* How many calls deep an allocator may go before it reaches malloc. */
    ALLOCATOR_DEPTH = 4,
    /* The code at a program's entry point, which only calls libc, is shorter than this. */
    ENTRY_CODE_SIZE = 64,
};

static const char *const runtime_modules[] = {
    "libc.so",       "libc-",     "ld-",         "libm.so",      "libpthread", "libdl.so",
    "libdl-",        "librt.so",  "libgcc_s.so", "libstdc++.so", "libc++.so",  "libc++abi.so",
    "linux-vdso.so", "libSDL-1.", "libSDL2-2.",  "libSDL3.so",   NULL};
static const char *const sumac_modules[] = {"libsumac.", "libsumac-engine.", NULL};
static const char *const system_library_dirs[] = {
    "/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/", NULL};
static const char *const system_header_dirs[] = {"/usr/include/",
                                                 "/usr/local/include/",
                                                 "/include/c++/",
                                                 "/lib/gcc/",
                                                 "/lib/clang/",
                                                 "/libstdc++-v3/",
                                                 NULL};
static const char *const runtime_functions[] = {"std::", "__gnu_cxx::", "__cxa_",
                                                "__cxxabiv1::", NULL};

static bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes)) return true;
    return false;
}

static bool contains_any(const char *text, const char *const *parts) {
    for (; text && *parts; parts++)
        if (strstr(text, *parts)) return true;
    return false;
}

bool is_allocator_name(const char *function) {
    static const char *const names[] = {
        "malloc",   "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
        "memalign", "valloc", "pvalloc", "strdup",       "strndup",        NULL};
    static const char *const prefixes[] = {
        "SDL_malloc",    "SDL_calloc",        "SDL_realloc", "SDL_strdup", "SDL_strndup",
        "SDL_SIMDAlloc", "SDL_aligned_alloc", "sumac_",      "sumac::",    NULL};
    if (!function) return false;
    return g_strv_contains(names, function) || starts_with_any(function, prefixes) ||
           g_str_has_suffix(function, "operator new") ||
           g_str_has_suffix(function, "operator new[]");
}

bool symbols_skip(struct symbols *symbols, const char *patterns, GError **error) {
    g_auto(GStrv) list = g_strsplit(patterns, ";", -1);
    for (char **text = list; *text; text++) {
        if (!*g_strstrip(*text)) continue;
        struct pattern *pattern = pattern_parse(*text, false, error);
        if (!pattern) {
            g_prefix_error(error, "the skip pattern \"%s\" ", *text);
            return false;
        }
        bool is_new = true;
        for (guint i = 0; i < symbols->skip->len; i++)
            is_new &= strcmp(pattern_text(symbols->skip->pdata[i]), pattern_text(pattern)) != 0;
        if (is_new)
            g_ptr_array_add(symbols->skip, pattern);
        else
            pattern_free(pattern);
    }
    return true;
}

/* A distribution puts a game's own library among the system's: liblove-11.4.so for love-11.4, or
 * /usr/lib/openarena/game.so. */
static bool is_named_after(const struct module *program, const struct module *library) {
    if (!program) return false;
    g_autofree char *stem = g_strndup(program->info.name, strcspn(program->info.name, "-._"));
    g_autofree char *as_library = g_strconcat("lib", stem, NULL);
    g_autofree char *as_dir = g_strconcat("/", stem, NULL);
    return strlen(stem) >= 3 &&
           (g_str_has_prefix(library->info.name, as_library) || strstr(library->info.path, as_dir));
}

static enum owner find_module_owner(const struct symbols *symbols, const struct module *module) {
    for (guint i = 0; i < symbols->skip->len; i++)
        if (pattern_matches_module(symbols->skip->pdata[i], module)) return OWNER_SKIPPED;
    if (module->is_program) return OWNER_GAME;
    if (starts_with_any(module->info.name, sumac_modules)) return OWNER_ALLOCATOR;
    if (starts_with_any(module->info.name, runtime_modules)) return OWNER_RUNTIME;
    bool is_system = starts_with_any(module->info.path, system_library_dirs) &&
                     !strstr(module->info.path, "/games/") &&
                     !is_named_after(symbols->program, module);
    return is_system ? OWNER_SYSTEM : OWNER_GAME;
}

static enum owner module_owner(const struct symbols *symbols, struct module *module) {
    if (!module) return OWNER_NOBODY;
    if (!module->owner) module->owner = find_module_owner(symbols, module);
    return module->owner;
}

static bool is_entry_code(struct address address) {
    GElf_Ehdr header;
    return address.module->is_program && address.module->binary &&
           gelf_getehdr(address.module->binary->elf, &header) &&
           address.offset - header.e_entry < ENTRY_CODE_SIZE;
}

static enum owner find_frame_owner(const struct symbols *symbols, const struct frame *frame) {
    enum owner owner = module_owner(symbols, frame->address.module);
    if (owner < OWNER_SKIPPED) return owner;
    if (is_allocator_name(frame->function) ||
        (frame->file && strstr(frame->file, "include/sumac/")))
        return OWNER_ALLOCATOR;
    if (contains_any(frame->file, system_header_dirs) ||
        starts_with_any(frame->function, runtime_functions))
        return OWNER_RUNTIME;
    if (frame->function ? !strcmp(frame->function, "_start") : is_entry_code(frame->address))
        return OWNER_RUNTIME;
    for (guint i = 0; i < symbols->skip->len; i++)
        if (pattern_matches(symbols->skip->pdata[i], frame)) return OWNER_SKIPPED;
    return owner;
}

static enum owner frame_owner(const struct symbols *symbols, const struct frame *frame) {
    struct known_frame *known = (struct known_frame *)frame;
    if (!known->owner) known->owner = find_frame_owner(symbols, frame);
    return known->owner;
}

/* Whether `frame` is part of the work of `allocator`, which is a little further out. Whatever a
 * game's operator new calls is. The engine also calls the game back, so only its own source is. */
static bool works_for(const struct frame *frame, const struct frame *allocator) {
    if (!allocator->function) return false;
    if (!g_str_has_prefix(allocator->function, "sumac"))
        return is_allocator_name(allocator->function);
    const char *root = allocator->file ? g_strrstr(allocator->file, "src/") : NULL;
    return root && frame->file &&
           !strncmp(frame->file, allocator->file,
                    (size_t)(root - allocator->file) + strlen("src/"));
}

static bool works_for_any(const struct symbols *symbols, const struct frame *frame,
                          const struct frame *outer) {
    for (; outer; outer = outer->inlined_in)
        if (frame_owner(symbols, outer) == OWNER_ALLOCATOR && works_for(frame, outer)) return true;
    return false;
}

static bool is_inside_allocator(struct symbols *symbols, const struct frame *frame,
                                const struct address *callers, size_t count) {
    if (works_for_any(symbols, frame, frame->inlined_in)) return true;
    for (size_t i = 0; i < MIN(count, ALLOCATOR_DEPTH); i++) {
        if (module_owner(symbols, callers[i].module) != OWNER_GAME) break;
        if (works_for_any(symbols, frame, symbols_frame(symbols, callers[i]))) return true;
    }
    return false;
}

/* The first frame at one address that is as telling as `least`. */
static const struct frame *first_owned(struct symbols *symbols, const struct frame *frame,
                                       enum owner least, const struct address *callers,
                                       size_t count) {
    for (; frame; frame = frame->inlined_in)
        if (frame_owner(symbols, frame) >= least &&
            (least < OWNER_GAME || !is_inside_allocator(symbols, frame, callers, count)))
            return frame;
    return NULL;
}

/* Modules that cannot hold such a frame are not even opened. `at` is the index of the address at
 * which, or inside which, the frame was found. */
static const struct frame *first_in_stack(struct symbols *symbols, const struct address *stack,
                                          size_t depth, enum owner least, size_t *at) {
    for (size_t i = 0; i < depth; i++) {
        if (module_owner(symbols, stack[i].module) < least) continue;
        const struct frame *tail = tail_caller(symbols, stack[i], i ? &stack[i - 1] : NULL);
        const struct frame *frame = first_owned(symbols, tail, least, stack + i, depth - i);
        if (!frame)
            frame = first_owned(symbols, symbols_frame(symbols, stack[i]), least, stack + i + 1,
                                depth - i - 1);
        *at = i;
        if (frame) return frame;
    }
    return NULL;
}

static const struct frame *find_own_frame(struct symbols *symbols, const struct address *stack,
                                          size_t depth, size_t *at) {
    const struct frame *frame = NULL;
    for (enum owner least = OWNER_GAME; !frame && least > OWNER_NOBODY; least--)
        frame = first_in_stack(symbols, stack, depth, least, at);
    return frame;
}

const struct frame *symbols_own_frame(struct symbols *symbols, const struct address *stack,
                                      size_t depth) {
    size_t at;
    return find_own_frame(symbols, stack, depth, &at);
}

bool frame_is_the_games(struct symbols *symbols, const struct frame *frame) {
    return frame_owner(symbols, frame) == OWNER_GAME;
}

static void list_inlined(const struct frame *frame, GPtrArray *frames) {
    for (; frame; frame = frame->inlined_in) g_ptr_array_add(frames, (void *)frame);
}

/* Tail calls are looked for only as far out as the game's own frame, where they change the answer.
 */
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
