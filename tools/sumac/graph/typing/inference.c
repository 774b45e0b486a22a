/* Inference runs in rounds. A round spreads claims breadth first, and reads each node with the best
 * layout that the node has been offered so far. It then judges every node by all the claims on it.
 * A node that was read wrongly has made false claims about other nodes. So the next round starts
 * afresh, and reads each node only with the layout that it was judged to have. */
#include "graph/typing/inference.h"

/* Each round corrects one more wrong reading along a chain of pointers, and costs a pass over the
 * edges. A node that has not settled after this many rounds is left unknown. */
enum { MOST_ROUNDS = 5 };

#define CONFLICT UINT32_MAX

enum { QUEUED = 1, DISPUTED = 2 };

/* `allowed` and `best` have a layout's number for each node. `marks` has each node's QUEUED and
 * DISPUTED bits. */
struct round {
    struct reading *reading;
    uint32_t *allowed; /* the last round's verdict: a layout, CONFLICT, or 0 for any */
    uint32_t *best;    /* the best layout proposed so far; after judge_all, this round's verdict */
    uint32_t *queue;
    uint8_t *marks;
    uint32_t queued;
};

#define COMPARE(a, b)                                                                              \
    if ((a) != (b)) return (a) > (b)

/* A total order on layouts. If layout `a` can account for the claims of layout `b`, as a derived
 * class can for its base, `a` is the better. */
static bool is_better(const struct layout *a, const struct layout *b) {
    COMPARE(a->witness, b->witness);
    COMPARE(a->type->size, b->type->size);
    COMPARE(a->type->depth, b->type->depth);
    COMPARE(a->is_exact, b->is_exact);
    COMPARE(b->role, a->role);
    COMPARE(a->type->key, b->type->key);
    COMPARE(a->start, b->start);
    COMPARE(a->end, b->end);
    COMPARE(a->head, b->head);
    COMPARE(a->tail, b->tail);
    return a->container && b->container &&
           strcmp(a->container->block_name, b->container->block_name) > 0;
}

/* Whether a larger class that starts with the layout's type would fit the node too. A plain pointer
 * may lead to either. */
static bool may_be_extended(const struct layouts *layouts, const struct layout *layout,
                            const struct snapshot_node *node) {
    if (layout->type->kind != TYPE_RECORD || layout->start) return false;
    const GArray *sizes = type_extensions(layouts->types, layout->type);
    for (guint i = 0; i < sizes->len; i++)
        if (node_fits(node, g_array_index(sizes, uint64_t, i))) return true;
    return false;
}

/* Only a block's size suggests that it is an array. So this looks for a pointer at a place where
 * the element type cannot have one. */
static bool has_misplaced_pointer(const struct layouts *layouts, const struct layout *layout,
                                  uint32_t node) {
    const struct snapshot *snapshot = layouts->snapshot;
    if (layout->type->kind != TYPE_RECORD || layout_objects(layout, &snapshot->nodes.at[node]) == 1)
        return false;
    for (uint32_t edge = snapshot_first_edge(snapshot, node);
         edge < snapshot_first_edge(snapshot, node + 1); edge++) {
        if (snapshot->edges.at[edge].within == SNAPSHOT_BY_DISTANCE) continue;
        struct place place =
            place_in_node(layout, &snapshot->nodes.at[node], snapshot->edges.at[edge].offset);
        if (place.zone != ZONE_OBJECT) continue;
        struct word word = word_at_cursor(layouts, place.cursor);
        if (word.kind == WORD_NARROW || word.kind == WORD_NO_POINTER) return true;
    }
    return false;
}

/* The checks that are too slow to make for every claim. */
static bool is_plausible(const struct layouts *layouts, uint32_t number, uint32_t node) {
    const struct layout *layout = layout_at(layouts, number);
    if (layout->container || layout->is_exact) return true;
    return !may_be_extended(layouts, layout, &layouts->snapshot->nodes.at[node]) &&
           !has_misplaced_pointer(layouts, layout, node);
}

static bool has_room_for(const struct snapshot_node *node, struct claim claim) {
    return claim.type && claim.within + claim.type->size <= node->size;
}

static bool layout_may_have(const struct layout *layout, const struct snapshot_node *node,
                            struct claim claim) {
    struct place place = place_in_node(layout, node, claim.within);
    if (!place.cursor.type) return place.zone != ZONE_UNUSED || layout->role == ROLE_STORAGE;
    /* Objects may be placed anywhere in a buffer of bytes. At the start of a plain one, either
     * pointer may be the one that dangles. */
    bool is_buffer = place.cursor.is_element && layout->type->size == 1;
    return (is_buffer && claim.within) || cursor_may_have(place.cursor, claim.type);
}

/* Whether `claim` contradicts the node's layout `best`. A claim whose type does not fit in the node
 * is wrong by itself, so it contradicts nothing. A claim that proposes no layout cannot contradict
 * a vtable, a container or a smart pointer. */
static bool contradicts(const struct layouts *layouts, uint32_t node, uint32_t best,
                        struct claim claim) {
    const struct layout *ours = layout_at(layouts, best),
                        *theirs = layout_at(layouts, claim.layout);
    const struct snapshot_node *record = &layouts->snapshot->nodes.at[node];
    if (theirs && theirs->witness == BY_TAIL)
        return ours->witness == BY_TAIL && ours->type != theirs->type;
    if (theirs && theirs->container)
        return theirs->role != ROLE_CONTROL || ours->role != ROLE_CONTROL;
    if (!has_room_for(record, claim) || (!theirs && (ours->container || ours->is_exact)))
        return false;
    return !layout_may_have(ours, record, claim);
}

/* Whether two layouts give every word of a node the same meaning. */
static bool read_alike(const struct layouts *layouts, uint32_t node, uint32_t one, uint32_t other) {
    const struct layout *a = layout_at(layouts, one), *b = layout_at(layouts, other);
    if (a->type != b->type || a->container != b->container || a->start != b->start) return false;
    if (a->role == ROLE_CONTROL)
        return (a->witness == BY_WEAK_POINTER) == (b->witness == BY_WEAK_POINTER);
    return !a->container &&
           (a->role == b->role || layouts->snapshot->nodes.at[node].size < 2 * a->type->size);
}

/* Records a claim on a node, and queues the node for reading. The node is marked DISPUTED only if
 * its claims may disagree, so most nodes need not be judged. */
static void offer(struct round *round, uint32_t node, struct claim claim) {
    const struct layouts *layouts = &round->reading->layouts;
    if (!claim.layout && !claim.type) return;
    uint32_t *best = &round->best[node];
    if (!*best) {
        *best = claim.layout;
        if (!claim.layout) round->marks[node] |= DISPUTED;
    } else if (*best != claim.layout) {
        bool wins =
            claim.layout && is_better(layout_at(layouts, claim.layout), layout_at(layouts, *best));
        if (wins ? !read_alike(layouts, node, *best, claim.layout)
                 : contradicts(layouts, node, *best, claim))
            round->marks[node] |= DISPUTED;
        if (wins) *best = claim.layout;
    }
    if (!claim.layout || round->marks[node] & QUEUED ||
        (round->allowed[node] && round->allowed[node] != claim.layout))
        return;
    round->marks[node] |= QUEUED;
    round->queue[round->queued++] = node;
}

static void judge(struct round *round, uint32_t node, struct claim claim) {
    uint32_t *best = &round->best[node];
    if (*best && *best != CONFLICT && *best != claim.layout &&
        contradicts(&round->reading->layouts, node, *best, claim))
        *best = CONFLICT;
}

static void offer_edges(struct round *round, uint32_t holder) {
    /* The targets are scattered in memory, and without prefetching, cache misses would take most of
     * the time. */
    enum { AHEAD = 8 };
    const struct snapshot *snapshot = round->reading->layouts.snapshot;
    uint32_t end = snapshot_first_edge(snapshot, holder + 1);
    for (uint32_t edge = snapshot_first_edge(snapshot, holder); edge < end; edge++) {
        uint32_t later = snapshot->edges.at[MIN(edge + AHEAD, snapshot->edges.count - 1)].target;
        __builtin_prefetch(&snapshot->nodes.at[later]);
        __builtin_prefetch(&round->best[later]);
        offer(round, snapshot->edges.at[edge].target, claim_of_edge(round->reading, holder, edge));
    }
}

static void offer_seeds(struct round *round) {
    const struct snapshot *snapshot = round->reading->layouts.snapshot;
    for (uint32_t node = 0; node < snapshot->nodes.count; node++)
        offer(round, node, claim_of_vtable(round->reading, node));
    for (uint32_t holder = (uint32_t)snapshot->nodes.count;
         holder < snapshot_holder_count(snapshot); holder++)
        offer_edges(round, holder);
}

static void judge_disputed(struct round *round) {
    struct reading *reading = round->reading;
    const struct snapshot *snapshot = reading->layouts.snapshot;
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++) {
        if (holder < snapshot->nodes.count && round->marks[holder] & DISPUTED)
            judge(round, holder, claim_of_vtable(reading, holder));
        uint32_t end = snapshot_first_edge(snapshot, holder + 1);
        for (uint32_t edge = snapshot_first_edge(snapshot, holder); edge < end; edge++) {
            uint32_t target = snapshot->edges.at[edge].target;
            if (round->marks[target] & DISPUTED)
                judge(round, target, claim_of_edge(reading, holder, edge));
        }
    }
}

/* The search goes level by level: all the nodes at one distance take their layouts before any of
 * them makes a claim. */
static void spread(struct round *round) {
    struct reading *reading = round->reading;
    size_t count = reading->layouts.snapshot->nodes.count;
    memset(reading->taken, 0, count * sizeof *reading->taken);
    memset(round->best, 0, count * sizeof *round->best);
    memset(round->marks, 0, count);
    round->queued = 0;
    offer_seeds(round);
    for (uint32_t start = 0, end; start < (end = round->queued); start = end) {
        for (uint32_t i = start; i < end; i++) {
            uint32_t node = round->queue[i], layout = round->allowed[node] ?: round->best[node];
            if (is_plausible(&reading->layouts, layout, node)) reading->taken[node] = layout;
        }
        for (uint32_t i = start; i < end; i++)
            if (reading->taken[round->queue[i]]) offer_edges(round, round->queue[i]);
    }
}

/* Leaves the verdicts in `best`. Returns true if every node was read with the layout that it is
 * judged to have. */
static bool judge_all(struct round *round) {
    struct reading *reading = round->reading;
    size_t count = reading->layouts.snapshot->nodes.count;
    judge_disputed(round);
    bool is_settled = true;
    for (uint32_t node = 0; node < count; node++) {
        uint32_t *verdict = &round->best[node];
        if (*verdict == reading->taken[node]) continue;
        if (*verdict && *verdict != CONFLICT && !is_plausible(&reading->layouts, *verdict, node))
            *verdict = CONFLICT;
        if (*verdict && *verdict != CONFLICT && reading->taken[node] &&
            read_alike(&reading->layouts, node, *verdict, reading->taken[node]))
            reading->taken[node] = *verdict;
        else
            is_settled &= *verdict == CONFLICT && !reading->taken[node];
    }
    return is_settled;
}

void infer_layouts(struct reading *reading) {
    size_t count = reading->layouts.snapshot->nodes.count;
    if (!count) return;
    g_autofree uint32_t *allowed = g_new0(uint32_t, count), *best = g_new(uint32_t, count);
    g_autofree uint32_t *queue = g_new(uint32_t, count);
    g_autofree uint8_t *marks = g_new(uint8_t, count);
    struct round round = {reading, allowed, best, queue, marks, 0};
    for (int number = 0; number < MOST_ROUNDS; number++) {
        spread(&round);
        if (judge_all(&round)) return;
        memcpy(allowed, best, count * sizeof *best);
    }
    for (size_t node = 0; node < count; node++)
        if (!best[node] || best[node] != reading->taken[node]) allowed[node] = CONFLICT;
    spread(&round);
}
