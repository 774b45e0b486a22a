/* Who holds a group: the chain of pointers from a root to one of its blocks. */
#pragma once

#include "report/analysis.h"

/* Also picks each group's `chain_end`. `group_of` has each block's group, or NULL. */
struct holders *holders_new(const struct analysis *analysis, struct group **group_of);
void holders_free(struct holders *holders);

enum { CHAIN_LINKS = 16 };

/* Blocks from one line that point to each other, as in a list, are one link. */
struct link {
    struct origin origin;
    const char *class_name; /* or NULL */
    uint32_t offset;        /* of the pointer to the next link; SNAPSHOT_NONE if unknown */
    uint32_t blocks;
};

struct chain {
    const char *root;      /* such as "g_cache"; NULL if the chain starts at a lost block */
    const char *root_kind; /* such as "global" */
    uint64_t root_offset;  /* of the pointer in a named variable */
    struct link links[CHAIN_LINKS]; /* from the root down, without the group's own block */
    size_t count;
    uint32_t left_out; /* blocks between the first link and the second */
};

/* False if the group was not scanned. */
bool group_chain(const struct analysis *analysis, const struct group *group, struct chain *chain);
