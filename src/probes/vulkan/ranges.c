#include "vulkan/ranges.h"

#include "common/support.h"

#include <search.h>
#include <stdlib.h>

struct range {
    uint64_t start, end;
    struct range *next;
};

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static uint64_t add(void **tree, struct range wanted, struct range **owned) {
    struct range *range = probe_copy(&wanted, sizeof wanted);
    sumac_begin_internal();
    bool is_added = range && tsearch(range, tree, compare);
    sumac_end_internal();
    if (!is_added) return free(range), 0;
    range->next = *owned;
    *owned = range;
    return wanted.end - wanted.start;
}

/* Each turn narrows the rest of the range to its first gap, which may be empty. */
uint64_t ranges_claim(void **tree, uint64_t start, uint64_t end, struct range **owned) {
    uint64_t added = 0;
    while (start < end) {
        struct range gap = {start, end, NULL}, *const * found;
        start = end;
        while (gap.start < gap.end && (found = tfind(&gap, tree, compare))) {
            gap.end = (*found)->start;
            start = (*found)->end;
        }
        if (gap.start < gap.end) added += add(tree, gap, owned);
    }
    return added;
}

void ranges_release(void **tree, struct range **owned) {
    for (struct range *range; (range = *owned); free(range)) {
        *owned = range->next;
        tdelete(range, tree, compare);
    }
}
