/* Turns a module and an address into functions, files and lines, and picks the frame of a stack
 * that is the game's own. Files are opened when first needed, and only if their build id is the
 * one recorded. Every pointer handed out lives until symbols_free. One thread at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbols;
struct module;

/* Zero is the default for each. */
struct symbol_options {
    char **debug_dirs;   /* NULL-terminated: more places to find binaries and debug files */
    gboolean debuginfod; /* ask the servers in DEBUGINFOD_URLS for what is missing */
};

/* What could be found for a module. */
enum module_state {
    MODULE_UNOPENED, /* nothing has needed it */
    MODULE_HAS_LINES,
    MODULE_NO_LINES, /* the binary, but no debug information */
    MODULE_MISSING,
    MODULE_CHANGED, /* the file at its path is another build, and is not used */
};

/* The public part of a module. */
struct module_info {
    const char *path;
    const char *name;     /* the last part of the path */
    const char *build_id; /* in hex; empty if it has none */
    enum module_state state;
};

/* A place in the process. `offset` is an ELF virtual address: the address less the load bias. */
struct address {
    struct module *module; /* NULL for code outside every module, such as a JIT's */
    uint64_t offset;
};

/* One call in the source. An address has several when code was inlined there. Texts come from
 * files, so they must be escaped on the way out. */
struct frame {
    struct address address;
    const char *function;       /* demangled, without parameters; NULL if unknown */
    const char *short_function; /* the same without template arguments */
    const char *file;           /* NULL if unknown */
    uint32_t line;
    const struct frame *inlined_in; /* the next frame outwards at this address, or NULL */
};

struct symbols *symbols_new(const struct symbol_options *options);
void symbols_free(struct symbols *symbols);
typedef struct symbols Symbols;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* Adds to the frames that are passed over: a list of patterns as the `skip` option has it.
 * Call it before any stack is looked at. */
bool symbols_skip(struct symbols *symbols, const char *patterns, GError **error);

/* The same path and build id give the same module. Name the program before its libraries. */
struct module *symbols_module(struct symbols *symbols, const char *path, const uint8_t *build_id,
                              size_t build_id_size, bool is_program);
const struct module_info *module_info(const struct module *module);

/* The innermost frame of the call that returns to this address. Never NULL. */
const struct frame *symbols_frame(struct symbols *symbols, struct address return_address);

/* The first frame that is the game's own, in a stack of return addresses, innermost first. If the
 * game has none it is the best of the others, and NULL only for a stack with no module in it. */
const struct frame *symbols_own_frame(struct symbols *symbols, const struct address *stack,
                                      size_t depth);

/* False for a frame of a library, a system header or an allocator, or one that `skip` names. */
bool frame_is_the_games(struct symbols *symbols, const struct frame *frame);

/* Appends every frame of a stack, innermost first. The game's own frame is among them. */
void symbols_list_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                         GPtrArray *frames);

/* The demangled name of the variable at an address, or NULL; `within` is the offset into it. */
const char *symbols_variable(struct symbols *symbols, struct address address, uint64_t *within);

/* The C++ class of an object that starts with this pointer, or NULL if it is no vtable's. */
const char *symbols_class(struct symbols *symbols, struct address vtable);

/* Appends "file:line", "module+0xOFFSET" or "Undetermined", escaped for a terminal. */
void frame_add_place(GString *text, const struct frame *frame);

/* Appends a line for each frame, "<indent>function at file:line", escaped for a terminal. */
void symbols_add_stack(struct symbols *symbols, GString *text, const char *indent,
                       const struct address *stack, size_t depth);
