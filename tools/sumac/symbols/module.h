/* What the files of symbols/ share. */
#pragma once

#include "symbols/debug_info.h"
#include "symbols/search.h"
#include "symbols/symbol_table.h"

/* Whose a piece of code is, from the least telling for the reader to the most. */
enum owner {
    OWNER_UNKNOWN,   /* not worked out yet */
    OWNER_NOBODY,    /* outside every module */
    OWNER_ALLOCATOR, /* operator new, SDL_malloc and the like, and Sumac */
    OWNER_RUNTIME,   /* libc, the C++ runtime and system headers */
    OWNER_SKIPPED,
    OWNER_SYSTEM, /* another library of the system's */
    OWNER_GAME,
};

struct module {
    struct module_info info;
    bool is_program;
    enum owner owner;
    GHashTable *frames; /* by return address: the innermost known_frame */

    /* Filled by module_open. */
    struct elf_file *binary, *debug_file, *shared_debug_file;
    Dwarf *dwarf, *shared_dwarf;
    struct debug_info *debug; /* NULL without debug information */
    struct symbol_table *table;
};

struct known_frame {
    struct frame frame;
    enum owner owner;

    /* In the innermost frame of an address: the last answer of tail_caller. */
    bool tail_known;
    struct address tail_callee;
    const struct frame *tail;
};

struct symbols {
    struct search *search;
    GHashTable *modules; /* by build id and path */
    struct module *program;
    struct module nowhere; /* holds the frames that are in no module */
    GPtrArray *skip;       /* of patterns */
    GStringChunk *texts;
    GHashTable *names; /* by mangled name: demangled and shortened */
};

/* Finds and opens the module's files, the first time. */
void module_open(struct symbols *symbols, struct module *module);

/* A copy that lives as long as `symbols`, and is the same for equal texts. Frees the original. */
const char *symbols_keep(struct symbols *symbols, char *text);

struct known_frame *known_frame_at(struct symbols *symbols, struct address return_address);
void known_frames_free(void *innermost);

/* The frame that a tail call left out between a return address and the one inside it (NULL for the
 * allocator's entry), if the debug information leaves no doubt about it. */
const struct frame *tail_caller(struct symbols *symbols, struct address caller,
                                const struct address *callee);

/* Adds the calls of each function that ends in a tail call within the ranges: they are what a
 * stack has of it. */
void add_calls_of_tail_callers(struct module *module, GArray *ranges);

/* Whether a demangled name is that of malloc, operator new, or a wrapper known to everyone. */
bool is_allocator_name(const char *function);
