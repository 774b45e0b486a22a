/* What snapshots have kept of one module's names. It stands in for the module's files when those
 * are missing or say less. The strings are interned in the `symbols` that has the module. */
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

/* A return address. */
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
    struct richness richness; /* of the files that the names came from */
    const char *missing_dwo;
    uint64_t entry;
    bool has_tls;
    int64_t tls_offset;
    GHashTable *calls;                 /* by struct address */
    GArray *variables, *thread_locals; /* of struct symbol, by address */
    GArray *vtables;                   /* likewise; each is the one byte that an object points to */
};

struct kept *kept_new(void);
void kept_free(struct kept *kept);

/* Adds the address if it is new. */
struct kept_call *kept_add_call(struct kept *kept, struct address address, const void *source);

/* NULL if no snapshot had the address. `kept` may be NULL. */
const struct kept_call *kept_call_at(const struct kept *kept, struct address address);
