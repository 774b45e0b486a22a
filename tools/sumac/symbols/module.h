/* A program or library of the game, and the frames found in it. A module owns its files, which are
 * opened on first use and only if their build id is the recorded one. Where the files say less than
 * the names that snapshots have kept, those names are used. */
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
    bool is_generated; /* it stands for generated code, and its offsets only number the functions */
    uint64_t seen_ns;  /* when the earliest snapshot that has it was taken, since 1970; or 0 */
    unsigned traits;   /* enum library_trait, or-ed */
    uint64_t modified_ns;    /* of the file that a snapshot was named from, if it has no id; or 0 */
    enum module_state state; /* of its files, or of the kept names while those have sufficed */
    struct kept *kept;       /* NULL if no snapshot has its names */
    bool lacks_types;        /* they were asked for, and only kept names have its lines */
    enum owner owner;        /* cached by own_frame.c */
    bool is_the_games;  /* cached with `owner`: whether it would be OWNER_GAME with no `skip` */
    GHashTable *frames; /* by struct address: the innermost frame; filled by lookup.c */
    GHashTable *twins;  /* arrays, by their first symbol; filled by twins.c */
    const char
        *unsure_site; /* the name of a site that may be in any of some twins; set by sites.c */
    const char *missing_dwo; /* one that a frame needed; set by lookup.c */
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

/* Which of the functions that share the code at an address it is in. See symbols/twins.h. */
enum { NO_TWINS, ANY_TWIN, FIRST_TWIN };

/* `offset` is an ELF virtual address: the address in the process minus the load bias. */
struct address {
    struct module *module; /* NULL for code outside every module, such as a JIT's */
    uint64_t offset;
    unsigned twin; /* NO_TWINS also until twin_called has been asked */
};

/* For a table of one module's addresses. */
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
    const char *short_function; /* the same without template arguments */
    const char *file;           /* NULL if unknown */
    uint32_t line;
    bool is_rusts_own;              /* by its name, the function is of Rust's standard library */
    const struct frame *inlined_in; /* the next frame outwards at this address, or NULL */
};

/* `search` must outlive the module. */
struct module *module_new(struct search *search, const char *path, const char *build_id);
void module_free(void *pointer);

/* Finds and opens the module's files. Later calls do nothing. */
void module_open(struct module *module);

/* Opens the module and indexes its types on first use. NULL without debug information. */
struct type_index *module_types(struct module *module);

/* The module takes `kept`, in place of any that it had. */
void module_take_kept(struct module *module, struct kept *kept);

/* Each of the rest opens the module. These two return its kept names if they say more than its
 * files do, in general or about one return address; otherwise NULL. */
const struct kept *module_kept(struct module *module);
const struct kept *module_kept_for(struct address return_address);

/* NULL if there is none, or no module. With `is_tls`, the offset is in the module's block of
 * thread-local variables. */
const struct symbol *module_variable_at(struct module *module, uint64_t offset, bool is_tls);

/* Where that block is, from the thread pointer, if this is the program. False if it has none. */
bool module_tls_offset(struct module *module, int64_t *offset);

/* Each of these is 0 if it is unknown. The time counts from 1970. */
uint64_t module_entry(struct module *module);
uint64_t module_modified_ns(struct module *module);
uint64_t function_size_at(struct address return_address);
