/* A program or library of the game, and the frames found in it. A module owns its files, and opens
 * them on first use. With binary/search.h, it looks for debug information in these places, in
 * order:
 *
 *   1. the binary, and its .dwo files;
 *   2. .build-id/ under each --debug-dir, and under /usr/lib/debug;
 *   3. the file that .gnu_debuglink names, and BINARY.debug;
 *   4. any file, of any name, under a --debug-dir;
 *   5. with --debuginfod, the servers in DEBUGINFOD_URLS.
 *
 * A file is used only if its build id is the one in the snapshot. A binary with no build id is
 * judged by its time instead, and counts as rebuilt if it is newer than the snapshot. A stripped
 * binary's .gnu_debugdata gives the names of its functions. Debug sections may be compressed with
 * zlib or zstd, but before elfutils 0.189 a .dwo file may use only zlib.
 *
 * Where the files say less than the names that snapshots have kept (kept.h), those names are used.
 * The files are then needed only for the names of types and fields. */
#pragma once

#include "binary/debug_info.h"
#include "binary/search.h"
#include "binary/symbol_table.h"

enum module_state {
    MODULE_UNOPENED,
    MODULE_HAS_LINES,
    MODULE_NO_LINES, /* the binary was found, but no debug information */
    MODULE_MISSING,
    MODULE_CHANGED, /* the file at its path is another build, and is not used */
};

/* Whom code belongs to. A frame with a higher value is a better choice as a block's site. */
enum owner {
    OWNER_UNKNOWN,   /* not computed yet */
    OWNER_NOBODY,    /* outside every module */
    OWNER_ALLOCATOR, /* operator new, SDL_malloc and the like, and Sumac */
    OWNER_RUNTIME,   /* libc, the C++ runtime and system headers */
    OWNER_SKIPPED,   /* matched by a `skip` pattern */
    OWNER_SYSTEM,    /* any other system library */
    OWNER_GAME,
};

/* How much a module's files can say. */
struct richness {
    bool has_lines;
    uint32_t symbols;
};

static inline bool is_richer(struct richness one, struct richness other) {
    return one.has_lines != other.has_lines ? one.has_lines : one.symbols > other.symbols;
}

struct module {
    char *path;
    char *name;     /* the last part of the path */
    char *build_id; /* in hex; empty if it has none */
    bool is_program;
    bool is_generated; /* a stand-in for generated code, whose offsets only number the functions */
    uint64_t seen_ns;  /* when the earliest snapshot that has it was taken, since 1970; or 0 */
    unsigned traits;   /* enum library_trait, or-ed */
    uint64_t modified_ns;    /* the time of the file that named a snapshot, if it has no id; or 0 */
    enum module_state state; /* that of the files, or of the kept names while they suffice */
    struct kept *kept;       /* NULL if no snapshot has its names */
    bool lacks_types;        /* types were asked for, but the lines are all from kept names */
    enum owner owner;        /* cached by own_frame.c */
    bool is_the_games;  /* cached with `owner`: whether it would be OWNER_GAME with no `skip` */
    GHashTable *frames; /* by struct address: the innermost frame; filled by lookup.c */
    GHashTable *twins;  /* arrays, by their first symbol; filled by twins.c */
    const char *unsure_site; /* a site's name that lists several twins; set by sites.c */
    const char *missing_dwo; /* a missing .dwo file that a frame needed; set by lookup.c */
    char *real_path;         /* with links followed; cached by valgrind.c, from malloc */
    struct search *search;

    /* Filled by module_open. */
    enum module_state state_of_files;
    struct richness richness;
    struct elf_file *binary, *debug_file, *shared_debug_file, *embedded_symbols;
    struct elf_file *expanded, *shared_expanded; /* stand in for files with zstd sections */
    Dwarf *dwarf, *shared_dwarf;
    struct debug_info *debug; /* NULL without debug information */
    struct symbol_table *table;
    struct type_index *types; /* cached by module_types */
};

/* The values of address.twin, which says which of the functions that share some code an address is
 * in. FIRST_TWIN + n means the nth of them. See symbols/twins.h. */
enum { NO_TWINS, ANY_TWIN, FIRST_TWIN };

/* `offset` is an ELF virtual address: the address in the process minus the load bias. */
struct address {
    struct module *module; /* NULL for code outside every module, such as a JIT's */
    uint64_t offset;
    unsigned twin; /* it stays NO_TWINS until twin_called has narrowed it */
};

/* These two are for a hash table of addresses that are all in one module. */
static inline guint address_hash(const void *pointer) {
    const struct address *address = pointer;
    return (guint)address->offset + address->twin;
}

static inline gboolean address_equal(const void *left, const void *right) {
    const struct address *a = left, *b = right;
    return a->offset == b->offset && a->twin == b->twin;
}

/* One call in the source. An address has several when code was inlined there. The strings come from
 * files, so they must be escaped before they are shown. */
struct frame {
    struct address address;
    const char *symbol;         /* as in the file, so mangled; NULL if unknown */
    const char *function;       /* demangled, without parameters; NULL if unknown */
    const char *short_function; /* `function` without template arguments */
    const char *file;           /* NULL if unknown */
    uint32_t line;
    bool is_rusts_own;              /* its name shows that it is in Rust's standard library */
    const struct frame *inlined_in; /* the next frame outwards at this address, or NULL */
};

/* `search` must outlive the module. */
struct module *module_new(struct search *search, const char *path, const char *build_id);
void module_free(void *pointer);

/* Finds and opens the module's files. Later calls do nothing. */
void module_open(struct module *module);

/* Opens the module and indexes its types on first use. NULL without debug information. */
struct type_index *module_types(struct module *module);

/* The module takes ownership of `kept`, and frees any that it had. */
void module_take_kept(struct module *module, struct kept *kept);

/* The remaining functions open the module. These two return its kept names if they say more than
 * its files do, either in general or about one return address. Otherwise they return NULL. */
const struct kept *module_kept(struct module *module);
const struct kept *module_kept_for(struct address return_address);

/* The variable at `offset`, or NULL if there is none or `module` is NULL. With `is_tls`, the offset
 * is in the module's block of thread-local variables. */
const struct symbol *module_variable_at(struct module *module, uint64_t offset, bool is_tls);

/* For the program, sets `offset` to the distance from the thread pointer to its thread-local
 * variables. Returns false if it has none. */
bool module_tls_offset(struct module *module, int64_t *offset);

/* The module's entry point, its file's time since 1970, and the size of the function that holds an
 * address. Each is 0 if it is unknown. */
uint64_t module_entry(struct module *module);
uint64_t module_modified_ns(struct module *module);
uint64_t function_size_at(struct address return_address);
