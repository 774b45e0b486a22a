/* What a report works out from one or more snapshots, before any format. The last snapshot is the
 * one described; the earlier ones give each group its history. */
#pragma once

#include "report/selection.h"

enum { GROUP_PREVIEWS = 3 };

/* Most suspect first. */
enum trend {
    TREND_GROWING,  /* in every cycle, of two or more */
    TREND_RISING,   /* to a new high in several cycles, and more often than it fell */
    TREND_ONCE,     /* in one cycle, and it never fell */
    TREND_VARYING,  /* up and down, and more at the end than at the start */
    TREND_REPLACED, /* new blocks, but no more bytes */
    TREND_STEADY,   /* no new blocks */
    TREND_UNKNOWN,  /* there is one snapshot */
};

/* Finds the value that most of a stream has, if one does, in constant space. */
struct vote {
    uintptr_t leader;
    uint64_t margin;
};

static inline void vote_for(struct vote *vote, uintptr_t value) {
    if (!vote->margin) vote->leader = value;
    vote->margin += vote->leader == value ? 1 : UINT64_MAX;
}

/* What makes blocks one group, in any snapshot. Texts are interned. */
struct group_key {
    uint64_t stack;
    const char *macro_file, *tag; /* NULL if none */
    uint32_t macro_line;
    bool resized;
};

/* Indexes are into the last snapshot. */
struct group {
    struct group_key key;
    const struct sites *last_seen_in; /* the snapshot that `site` belongs to */
    uint32_t site;
    uint32_t stacks; /* more than 1 if it was merged from the groups of one line */
    struct origin origin;

    struct tally live, lost, held;
    uint64_t newly_lost_bytes; /* in blocks made after the baseline */
    uint64_t others_weight;    /* what its line leaks by other stacks, if it is the worst */
    uint64_t newest;           /* allocation number */
    enum trend trend;
    uint32_t rises; /* the cycles that took it to a new high */

    const struct snapshot_block *example; /* the one to break on */
    struct vote first_word, root;
    const struct snapshot_preview *previews[GROUP_PREVIEWS]; /* distinct; the newest first */
    uint32_t chain_end; /* the block whose holders are shown, or SNAPSHOT_NONE */

    struct tally history[]; /* one for each snapshot */
};

struct analysis {
    GPtrArray *snapshots; /* of struct sites, oldest first */
    const struct sites *sites;
    const struct snapshot *snapshot; /* these two are the last one's */
    struct symbols *symbols;
    struct suppressions *suppressions;
    struct filter filter;
    const char *scope; /* which allocations the filter passes, in words */
    bool one_run;
    uint64_t baseline; /* blocks with a higher number are new */

    GPtrArray *by_stack; /* the groups that have blocks in the last snapshot, none merged */
    GPtrArray *ranked;   /* the same with some merged, worst first */
    struct group *total; /* of everything selected */
    struct holders *holders;
    struct origin *origins; /* by site_slot; worked out on first need */
    const char **classes;   /* by first word; the same, with "" for none */
    GPtrArray *owned;       /* every group, to free */
};

/* The caller has filled in everything above `baseline`. */
void analysis_run(struct analysis *analysis, bool by_line);
void analysis_clear(struct analysis *analysis);

struct origin analysis_origin(const struct analysis *analysis, uint32_t site);

/* The name of the class that a first word shows, or NULL. */
const char *analysis_class(const struct analysis *analysis, uint32_t first_word);

static inline guint analysis_cycles(const struct analysis *analysis) {
    return analysis->snapshots->len - 1;
}

struct group *group_new(struct analysis *analysis);

/* For hash tables in which groups are equal if they differ only in their stacks. */
guint group_line_hash(const void *pointer);
gboolean group_line_equal(const void *left, const void *right);

/* Works out the trends, merges groups, and fills in `ranked`. */
void rank_groups(struct analysis *analysis, bool by_line);

/* From the first snapshot to the last, and that divided by the number of cycles. */
int64_t group_growth(const struct analysis *analysis, const struct group *group);
int64_t group_growth_per_cycle(const struct analysis *analysis, const struct group *group);

/* The growth per cycle of all the groups that grow every time. */
uint64_t analysis_growing_per_cycle(const struct analysis *analysis);
