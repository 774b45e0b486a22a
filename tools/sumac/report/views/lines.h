/* Sums a profile's accounts by source line, since one line may be reached by thousands of stacks.
 */
#pragma once

#include "report/views.h"

struct line {
    struct source source;
    double weight;               /* of the account that `source` names */
    struct snapshot_account sum; /* its heaviest_sample is the heaviest of all */

    /* For each window, the periods of its busiest account, and those of which that is sure. */
    uint64_t most_periods[SNAPSHOT_WINDOWS], sure_periods[SNAPSHOT_WINDOWS];
};

typedef struct lines {
    GPtrArray *list;
    struct selection *selection;
    struct line **by_site; /* by site_slot */
} Lines;

typedef uint64_t weigher(const struct snapshot_account *account);

/* Of one kind of memory. `weigh` chooses the stack that stands for a line. */
struct lines *lines_new(const struct analysis *analysis, const struct sites *sites,
                        enum memory memory, weigher *weigh);

/* The same of other accounts than the snapshot's own. */
struct lines *lines_of_accounts(const struct analysis *analysis, const GArray *accounts,
                                enum memory memory, weigher *weigh);
void lines_free(struct lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

/* The line that is the same as one of another snapshot, or NULL. */
const struct line *lines_match(const struct lines *lines, const struct line *other);

/* NULL if filters leave the site out. */
struct line *lines_find(const struct lines *lines, const struct snapshot *snapshot, uint32_t site,
                        uint32_t tag);

uint64_t weigh_by_peak(const struct snapshot_account *account);
uint64_t weigh_by_calls(const struct snapshot_account *account);
