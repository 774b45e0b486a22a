/* Applies filters and suppressions to a snapshot's blocks. Each site is judged once. */
#pragma once

#include "reader/sites.h"
#include "reader/suppressions.h"

/* A block must pass every field. One match in a list is enough, and a NULL list passes every
 * block. */
struct filter {
    uint64_t after, until;           /* allocation numbers; `until` is included */
    uint64_t after_ns, until_ns;     /* the times of the bounding flags, or 0 */
    uint64_t after_flag, until_flag; /* their ordinals, or 0; mappings are selected by these */
    uint64_t min_size, max_size;
    char **tags, **heaps;
    GPtrArray *modules, *files; /* patterns for the site's frame and the frames that it called */
    GPtrArray *functions;       /* patterns, for any frame */
};

/* Returns a filter that passes every block numbered above `number`. */
static inline struct filter filter_after(uint64_t number) {
    return (struct filter){.after = number, .until = UINT64_MAX, .max_size = UINT64_MAX};
}

typedef struct selection Selection;

/* The arguments must outlive the result. With `counts_hidden`, each suppressed block is added to
 * the tally of its rule. */
struct selection *selection_new(const struct sites *sites, const struct filter *filter,
                                struct suppressions *suppressions, bool counts_hidden);
void selection_free(struct selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Call this only once for each block, or a hidden block is tallied twice. Only SNAPSHOT_LIVE blocks
 * pass. */
bool selection_takes(struct selection *selection, const struct snapshot_block *block);

/* Judges a record of the profile, which has no sizes, numbers or heaps to filter by. If a rule
 * hides the record, `held` is added to that rule's tally. */
bool selection_takes_site(struct selection *selection, uint32_t site, uint32_t tag,
                          struct tally held);
