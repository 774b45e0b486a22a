/* Sums a profile's accounts by source line, since one line may be reached by thousands of stacks.
 */
#pragma once

#include "report/views.h"

struct line {
    struct source source;
    double weight;               /* the weight of the account that `source` names */
    struct snapshot_account sum; /* but its heaviest_sample and largest_growth are maxima */

    /* For each window: the most periods in which any one account allocated, and the same without
     * each account's doubtful_periods. */
    uint64_t most_periods[SNAPSHOT_WINDOWS], sure_periods[SNAPSHOT_WINDOWS];
};

typedef struct lines {
    GPtrArray *list;
    struct selection *selection;
    struct line **by_site; /* by site_slot */
} Lines;

typedef uint64_t weigher(const struct snapshot_account *account);

/* Sums the accounts of one kind of memory. The stack that `weigh` ranks highest stands for its
 * line. */
struct lines *lines_new(const struct analysis *analysis, const struct sites *sites,
                        enum memory memory, weigher *weigh);

/* Like lines_new, but sums the given accounts instead of the snapshot's. */
struct lines *lines_of_accounts(const struct analysis *analysis, const GArray *accounts,
                                enum memory memory, weigher *weigh);
void lines_free(struct lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

/* Finds the line that matches `other`, which is from another snapshot. NULL if there is none. */
const struct line *lines_match(const struct lines *lines, const struct line *other);

/* NULL if filters leave the site out. */
struct line *lines_find(const struct lines *lines, const struct snapshot *snapshot, uint32_t site,
                        uint32_t tag);

uint64_t weigh_by_peak(const struct snapshot_account *account);
uint64_t weigh_by_calls(const struct snapshot_account *account);
