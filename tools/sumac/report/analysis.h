/* The analysis behind the leak report. It sorts blocks into a group for each stack, and finds what
 * holds each group. It then merges those groups into the report's rows, which are groups too, and
 * ranks the rows. The groups describe the last snapshot; the earlier snapshots only supply their
 * history.
 *
 * In these files, "a stack" often means the group of a single stack. */
#pragma once

#include "graph/typing.h"
#include "reader/selection.h"

enum { GROUP_PREVIEWS = 3 };

/* How a group's bytes changed across the snapshots. The likeliest leaks come first. */
enum trend {
    TREND_GROWING,  /* grew in every cycle, and there are at least 2 cycles */
    TREND_RISING,   /* reached a new high in several cycles, more often than it fell */
    TREND_ONCE,     /* grew in one cycle and never fell */
    TREND_VARYING,  /* went up and down and ended higher, or rose by less than its error */
    TREND_REPLACED, /* new blocks, but no more bytes */
    TREND_STEADY,   /* no new blocks */
    TREND_UNKNOWN,  /* there is one snapshot */
};

/* A Boyer-Moore majority vote. If one value gets over half of the votes, it ends as `candidate`. */
struct vote {
    uintptr_t candidate;
    uint64_t lead;
};

static inline void vote_for(struct vote *vote, uintptr_t value) {
    if (!vote->lead) vote->candidate = value;
    vote->lead += vote->candidate == value ? 1 : UINT64_MAX;
}

/* Blocks with equal keys form one group, across snapshots. The strings are interned. */
struct group_key {
    uint64_t stack;
    /* A hash of what the stack's id leaves out: scripts' lines and generated code. */
    uint64_t detail;
    const char *macro_file, *tag, *gpu_kind; /* NULL if none */
    uint32_t macro_line;
    enum memory memory;
    bool resized;
};

/* A row's blocks in the heaps of one name. */
struct heap_share {
    const struct group *row;
    const char *name; /* interned */
    struct tally live;
};

/* One kind of holder of a row's blocks. `holder` and `edge` give the pointer of that kind that is
 * nearest to a root. */
struct other_holder {
    uint32_t holder, edge;
    uint32_t pointers;
};

/* The blocks of one stack, or a row, or a sum. Indexes of blocks are into the last snapshot. */
struct group {
    struct group_key key;
    const struct sites *last_seen_in; /* the snapshot that `site` belongs to */
    uint32_t site;
    uint32_t stacks; /* more than 1 if it was merged from the groups of one line */
    guint index;     /* in the analysis's `owned` */
    struct origin origin;
    /* The innermost line of script or named function of generated code, if it called the native
     * code at `origin`; or NULL. */
    const struct frame *script_caller;

    const char *class_name; /* interned; NULL if none */
    /* The library that made the blocks; NULL if none did, or the site is in it. */
    const struct module *library;
    uint64_t least_size, most_size; /* of a stack's blocks, in any snapshot */
    uint64_t callers_size; /* the blocks' one size, if sizes tell the line's callers apart; or 0 */
    /* The name of the stack's root, if roots tell the line's callers apart; or NULL. */
    const char *own_root;
    bool is_librarys_own; /* as site_is_librarys_own decides */

    struct tally live, lost, held;
    uint64_t newly_lost_bytes; /* in blocks made after the baseline */
    double new_variance; /* the variance of the bytes that cannot have been in the first snapshot */
    uint64_t newest;     /* the highest allocation number */
    enum trend trend;
    uint32_t rises; /* how many cycles took it to a new high */

    const struct snapshot_block *example; /* the block that the report suggests for --break */
    struct vote first_word, root;
    const struct snapshot_preview *previews[GROUP_PREVIEWS]; /* distinct; the newest first */
    uint32_t chain_end; /* the block whose holders are shown, or SNAPSHOT_NONE */
    /* For a script's blocks: the block whose name is shown instead of a chain, or SNAPSHOT_NONE. */
    uint32_t named_block;

    /* In a stack: the row that counts it, which may be itself; NULL if that row has no blocks
     * left. */
    struct group *row;
    guint rank;                /* in a row: its index in `ranked` */
    struct group *folded_into; /* the row of the leak that it is a part of, or NULL */
    GPtrArray *parts;          /* the rows folded into it, largest first, or NULL */
    struct group *with_parts;  /* the sum of this row and its `parts`, or NULL */
    /* In a row: its heap_shares, largest first; NULL if the row or the game has none. */
    GPtrArray *heaps;
    /* In a row: the other_holders that its chain does not show, most pointers first; or NULL. */
    GArray *others;

    struct tally history[]; /* one for each snapshot */
};

struct analysis {
    GPtrArray *snapshots; /* of struct sites, oldest first */
    const struct sites *sites;
    const struct snapshot *snapshot; /* `sites` and `snapshot` are those of the last snapshot */
    struct symbols *symbols;
    struct suppressions *suppressions;
    struct filter filter;
    const char *scope; /* which allocations the filter passes, in words */
    bool one_run;
    bool by_line, keeps_stacks, folds;
    bool lists_holders; /* the text shows each row's other holders, and not only their count */
    uint64_t baseline;  /* blocks with a higher number are new */

    GPtrArray *by_stack; /* the group of each stack that has blocks in the last snapshot */
    GPtrArray *emptied;  /* the groups that have blocks only in earlier snapshots */
    GPtrArray *ranked;   /* the rows: worst first, then those set apart, and folded last */
    struct group *totals[MEMORY_KINDS]; /* of everything selected */
    struct group *total;                /* totals[MEMORY_HEAP] */
    struct group *apart;                /* the share of `total` in rows that are set apart */
    struct origin *origins;             /* by site_slot; computed on first use */
    struct position *positions; /* each block's position in its chain; filled by holders.c */
    const char **root_names;    /* by root; interned; cached by holders.c */
    struct typing *typing;      /* NULL without a graph, or if no row has a chain */
    GHashTable *root_edges;     /* by block: a root's edge to it; filled by holders.c */
    struct way *ways;           /* by node; filled by other_holders.c */
    uint32_t *objects; /* by block: its script object, or SNAPSHOT_NONE; NULL if there are none */
    GPtrArray *owned;  /* every group, to free */
};

/* The caller sets the fields before `baseline`, and analysis_run fills in the rest. */
void analysis_run(struct analysis *analysis);
void analysis_clear(struct analysis *analysis);

struct origin analysis_origin(const struct analysis *analysis, uint32_t site);

static inline guint analysis_cycles(const struct analysis *analysis) {
    return analysis->snapshots->len - 1;
}

/* Whether the group has blocks only in earlier snapshots. */
static inline bool group_is_emptied(const struct group *group) {
    return !group->live.blocks && group->last_seen_in;
}

/* The group together with the parts that are folded into it. It is judged by these amounts. */
static inline const struct group *group_whole(const struct group *group) {
    return group->with_parts ?: group;
}

/* With several snapshots, whether the group grew. With one snapshot, whether the report covers only
 * the blocks since a flag, which are all gains. */
static inline bool group_has_gained(const struct analysis *analysis, const struct group *group) {
    return group->trend <= TREND_ONCE || (group->trend == TREND_UNKNOWN && analysis->filter.after);
}

/* Whether a row is set apart: listed after the game's rows, and left out of what the game has lost.
 * That applies to what a system library made for itself. But a game can leak into a library's own
 * tables, so such a row still counts as the game's if it grows. */
static inline bool group_is_apart(const struct analysis *analysis, const struct group *group) {
    return group->is_librarys_own && (group->lost.blocks ? group->trend != TREND_GROWING
                                                         : !group_has_gained(analysis, group));
}

/* What the heap has lost, less the rows that are set apart. */
struct tally analysis_lost(const struct analysis *analysis);

/* The change in bytes from the first snapshot to the last, in total and for each cycle. */
int64_t group_growth(const struct analysis *analysis, const struct group *group);
int64_t group_growth_per_cycle(const struct analysis *analysis, const struct group *group);

/* The variance of the growth, in total and for each cycle. It is 0 unless blocks were sampled. */
double group_growth_variance(const struct analysis *analysis, const struct group *group);
double group_variance_per_cycle(const struct analysis *analysis, const struct group *group);

/* The growth per cycle of all the rows of one kind of memory that grow every time. */
struct tally analysis_growing_per_cycle(const struct analysis *analysis, enum memory memory);

enum { CHAIN_LINKS = 16 };

/* One link of a chain of holders. Consecutive blocks from one line, as in a list, share a link. */
struct link {
    struct origin origin;
    const char *class_name; /* or NULL */
    /* The field with the pointer to the next link, such as "World.units"; or NULL. */
    const char *field;
    uint32_t offset; /* of the pointer to the next link; SNAPSHOT_NONE if unknown */
    uint32_t blocks;
    bool untracked;
};

struct chain {
    const char *root;      /* such as "g_cache"; NULL if the chain starts at a lost block */
    const char *root_kind; /* such as "global" */
    /* The member of the root variable, or the thread-local's name; or NULL. */
    const char *root_field;
    uint64_t root_offset;           /* of the pointer in a named variable */
    struct link links[CHAIN_LINKS]; /* from the root down, without the group's own block */
    size_t count;
    uint32_t left_out; /* how many blocks are omitted between the first link and the second */
};

/* Finds the pointers from a root to one of the group's blocks. False if there was no scan. */
bool group_chain(const struct analysis *analysis, const struct group *group, struct chain *chain);

/* At most this many of a row's other holders are listed. */
enum { OTHERS_LISTED = 8 };

static inline guint group_other_count(const struct group *group) {
    return group->others ? group->others->len : 0;
}

/* Finds the chain of the row's other holder with index `number`. Returns how many pointers of that
 * kind lead to the row's blocks. */
uint32_t group_other_chain(const struct analysis *analysis, const struct group *group, guint number,
                           struct chain *chain);

/* These build a chain: start it, add links from the bottom up, and finish it. `root` may be
 * NULL. */
void chain_start(const struct analysis *analysis, struct chain *chain,
                 const struct snapshot_root *root, const char *field);
bool chain_has_room(const struct chain *chain, int steps);
void chain_add_link(struct chain *chain, struct link link);
void chain_finish(struct chain *chain);

/* Makes the script's name for `block` the chain's root. The block must have an entry in
 * `objects`. */
void chain_start_at_object(const struct analysis *analysis, struct chain *chain, uint32_t block);

/* Whether the block is a named script object, and `offset` lies in its native data, as in a Lua
 * userdata. */
bool is_in_script_data(const struct analysis *analysis, uint32_t block, uint32_t offset);

/* Such as "g_cache" or "the stack of the main thread". The result is interned. */
const char *describe_root(const struct sites *sites, const struct snapshot_root *root);

/* Finds the graph's edge for the pointer by which the scan reached a block. False if there is
 * none. */
bool edge_of_verdict(const struct analysis *analysis, uint32_t block, uint32_t *holder,
                     uint32_t *edge);

/* The field that an edge lies in, or else the thread-local variable; NULL if neither is known. */
const char *field_of_edge(const struct analysis *analysis, uint32_t holder, uint32_t edge);

/* The steps of analysis_run. `group_of` gives each block's group, or NULL. */
struct group *group_new(struct analysis *analysis);
void choose_chain_ends(struct analysis *analysis, struct group **group_of);
void choose_script_holders(struct analysis *analysis, struct group **group_of);
void rank_groups(struct analysis *analysis, struct group **group_of);
void share_rows_among_heaps(struct analysis *analysis, struct group **group_of);
void name_fields(struct analysis *analysis);
void find_other_holders(struct analysis *analysis, struct group **group_of);
void find_trend(const struct analysis *analysis, struct group *group);

/* Sets each stack's `callers_size` and `own_root`. */
void tell_callers_apart(const GPtrArray *stacks);

/* Merges `stacks` into rows, appends those to `rows`, and sets each stack's `row`. `stacks` must be
 * sorted worst first, with the emptied stacks last. */
void merge_into_rows(struct analysis *analysis, const GPtrArray *stacks, GPtrArray *rows);

/* Sets `heads[i]` to a stack of the leak that `by_stack[i]` is a part of, or to NULL. */
void find_heads(const struct analysis *analysis, struct group **group_of, struct group **heads);

/* Returns a new group with the sum of the members' amounts, and the trend of that sum. Its other
 * fields are copied from the first member. */
struct group *groups_sum(struct analysis *analysis, const GPtrArray *members);
