/* The names and lines that snapshots have kept for one module. A snapshot keeps those of its own
 * stacks, if the command was there when it was saved. They stand in for the module's files when the
 * files are missing or say less. The strings are interned in the `symbols` that owns the module. */
#pragma once

#include "symbols/module.h"

struct kept_frame {
    const char *symbol, *file; /* either may be NULL */
    uint32_t line;
};

struct kept_tail_call {
    struct address callee; /* all zeros for the allocator */
    struct address jump;
};

/* What was kept about one return address. */
struct kept_call {
    struct address address;
    const void *source; /* the snapshot that gave its frames and twins */
    const char *callee; /* as callee_of gives it */
    uint64_t function_size;
    GArray *frames;     /* of kept_frame, outermost first */
    GArray *twins;      /* of struct twin, with only their symbols; or NULL */
    GArray *tail_calls; /* or NULL */
};

struct kept {
    struct richness richness; /* how much the files that gave these names could say */
    const char *missing_dwo;
    uint64_t entry;
    bool has_tls;
    int64_t tls_offset;
    GHashTable *calls;                 /* by struct address */
    GArray *variables, *thread_locals; /* of struct symbol, by address */
    /* Symbols, by address. Each covers only the one byte that an object points to. */
    GArray *vtables;
};

struct kept *kept_new(void);
void kept_free(struct kept *kept);

/* Returns the record of the address, which is added if it is new. */
struct kept_call *kept_add_call(struct kept *kept, struct address address, const void *source);

/* NULL if no snapshot had the address. `kept` may be NULL. */
const struct kept_call *kept_call_at(const struct kept *kept, struct address address);
