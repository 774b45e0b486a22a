/* Which of a snapshot's blocks a dump, a report or a live view is about. */
#pragma once

#include "report/matcher.h"
#include "report/suppressions.h"

/* A block must pass every part. Within a list, any one entry will do; NULL passes everything. */
struct filter {
    uint64_t after, until; /* allocation numbers; `until` is included */
    uint64_t min_size, max_size;
    char **tags;
    GPtrArray *modules, *files; /* patterns, for the site and the frames inside it */
    GPtrArray *functions;       /* patterns, for any frame */
};

/* Passes every block with a higher number. */
static inline struct filter filter_after(uint64_t number) {
    return (struct filter){.after = number, .until = UINT64_MAX, .max_size = UINT64_MAX};
}

struct selection;

/* All three must outlive it. If `tallies`, what is suppressed is counted under its rule. */
struct selection *selection_new(const struct sites *sites, const struct filter *filter,
                                struct suppressions *suppressions, bool tallies);
void selection_free(struct selection *selection);
typedef struct selection Selection;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Ask once for each block. Only blocks that can be leaks are taken. */
bool selection_takes(struct selection *selection, const struct snapshot_block *block);

/* An index for a table with an entry for each site, and a last one for no site. */
static inline size_t site_slot(const struct snapshot *snapshot, uint32_t site) {
    return site == SNAPSHOT_NONE ? snapshot->sites.count : site;
}
