#include "graph/digraph.h"

void digraph_clear(struct digraph *graph) {
    g_clear_pointer(&graph->first, g_free);
    g_clear_pointer(&graph->end, g_free);
    g_clear_pointer(&graph->targets, g_free);
}

struct digraph digraph_reversed(const struct digraph *graph) {
    struct digraph reversed = {graph->vertices, 0, g_new0(uint32_t, graph->vertices),
                               g_new0(uint32_t, graph->vertices), g_new(uint32_t, graph->arcs)};
    for (uint32_t from = 0; from < graph->vertices; from++)
        EACH_ARC(arc, graph, from) reversed.end[graph->targets[arc]]++;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        reversed.first[vertex] = reversed.arcs;
        reversed.arcs += reversed.end[vertex];
        reversed.end[vertex] = reversed.first[vertex];
    }
    for (uint32_t from = 0; from < graph->vertices; from++)
        EACH_ARC(arc, graph, from) reversed.targets[reversed.end[graph->targets[arc]]++] = from;
    return reversed;
}

/* Prefetches for a loop over the `count` entries of `vertices`, which is at index `place` and
 * advances by `step`. It fetches the range of arcs 12 steps ahead, the arcs 8 steps ahead, and each
 * target's record 4 steps ahead. Always inlined, because gcc drops a call that only prefetches. */
static inline __attribute__((always_inline)) void
prefetch_arcs(const struct digraph *graph, const uint32_t *vertices, size_t place, ptrdiff_t step,
              size_t count, const void *records, size_t record_size) {
    size_t far = place + 12 * step, middle = place + 8 * step, near = place + 4 * step;
    if (far >= count) return;
    __builtin_prefetch(&graph->first[vertices[far]]);
    __builtin_prefetch(&graph->end[vertices[far]]);
    __builtin_prefetch(&graph->targets[graph->first[vertices[middle]]]);
    EACH_ARC(arc, graph, vertices[near]) {
        if (graph->targets[arc] != NO_VERTEX)
            __builtin_prefetch((const char *)records + graph->targets[arc] * record_size);
    }
}

uint32_t digraph_flood(const struct digraph *graph, uint32_t start, uint32_t mark, uint32_t *marks,
                       uint32_t *queue) {
    if (marks[start]) return 0;
    uint32_t count = 0;
    marks[queue[count++] = start] = mark;
    for (uint32_t next = 0; next < count; next++) {
        prefetch_arcs(graph, queue, next, 1, count, marks, sizeof *marks);
        EACH_ARC(arc, graph, queue[next]) {
            if (!marks[graph->targets[arc]]) marks[queue[count++] = graph->targets[arc]] = mark;
        }
    }
    return count;
}

/* The state of Lengauer and Tarjan's algorithm, in its form with path compression, which takes
 * O(arcs × log vertices). Semi-NCA is shorter, but quadratic on a doubly linked list.
 *
 * A depth-first search numbers the vertices. `number` is indexed by vertex, and every other array
 * by these numbers. */
struct search {
    uint32_t count;
    uint32_t *number, *vertex;
    struct path *paths;
    uint32_t *scratch;
};

/* A path from a vertex up the depth-first tree. The fields share one record because cache misses
 * take most of the time. */
struct path {
    uint32_t ancestor; /* where the path ends: at first the parent; compression moves it up */
    /* The path's vertex with the lowest semidominator, and that semidominator. */
    uint32_t best, best_semi;
    uint32_t semi; /* the semidominator of the path's first vertex */
};

static void number_depth_first(struct search *search, const struct digraph *graph, uint32_t top) {
    uint32_t *next_arc = search->scratch;
    g_autofree uint32_t *end_arc = g_new(uint32_t, graph->vertices);
    memset(search->number, 0xff, graph->vertices * sizeof *search->number);
    for (uint32_t at = NO_VERTEX, found = top;;) {
        if (search->number[found] == NO_VERTEX) {
            uint32_t new = search->number[found] = search->count++;
            search->vertex[new] = found;
            search->paths[new] = (struct path){at, new, new, new};
            next_arc[at = new] = graph->first[found];
            end_arc[at] = graph->end[found];
            EACH_ARC(arc, graph, found) {
                __builtin_prefetch(&search->number[graph->targets[arc]]);
                __builtin_prefetch(&graph->first[graph->targets[arc]]);
                __builtin_prefetch(&graph->end[graph->targets[arc]]);
            }
        }
        while (at != NO_VERTEX && next_arc[at] == end_arc[at]) at = search->paths[at].ancestor;
        if (at == NO_VERTEX) return;
        found = graph->targets[next_arc[at]++];
    }
}

/* Compresses and returns the path from `start` through all its ancestors that are numbered above
 * `limit`. `start` itself must be above `limit`. */
static const struct path *compress(struct search *search, uint32_t start, uint32_t limit) {
    struct path *paths = search->paths;
    uint32_t length = 0, *below = search->scratch;
    for (uint32_t at = start; paths[at].ancestor > limit; at = paths[at].ancestor)
        below[length++] = at;
    while (length) {
        struct path *path = &paths[below[--length]], *above = &paths[path->ancestor];
        if (above->best_semi < path->best_semi) {
            path->best = above->best;
            path->best_semi = above->best_semi;
        }
        path->ancestor = above->ancestor;
    }
    return &paths[start];
}

/* The reversed graph, with each target replaced by its depth-first number, or by NO_VERTEX if the
 * search did not reach it. */
static struct digraph holders_by_number(const struct search *search, const struct digraph *graph) {
    struct digraph holders = digraph_reversed(graph);
    for (uint32_t arc = 0; arc < holders.arcs; arc++)
        holders.targets[arc] = search->number[holders.targets[arc]];
    return holders;
}

/* Returns each vertex's nearest dominator. Both the index and the value are depth-first numbers. */
static uint32_t *find_dominators(struct search *search, const struct digraph *graph) {
    g_auto(Digraph) holders = holders_by_number(search, graph);
    /* Each vertex waits in a list that starts at `waiting[its semidominator]`. Until its dominator
     * is known, its entry in `dominator` is the list's link. */
    g_autofree uint32_t *waiting = g_new0(uint32_t, search->count);
    uint32_t *dominator = g_new0(uint32_t, search->count);
    for (uint32_t at = search->count; at--;) {
        prefetch_arcs(&holders, search->vertex, at, -1, search->count, search->paths,
                      sizeof(struct path));
        for (uint32_t waiter = waiting[at], next; waiter; waiter = next) {
            next = dominator[waiter];
            const struct path *path = compress(search, waiter, at);
            dominator[waiter] = path->best_semi < at ? path->best : at;
        }
        if (!at) break;
        uint32_t semi = at;
        EACH_ARC(arc, &holders, search->vertex[at]) {
            uint32_t holder = holders.targets[arc];
            if (holder == NO_VERTEX) continue;
            uint32_t offered = holder <= at ? holder : compress(search, holder, at)->best_semi;
            semi = MIN(semi, offered);
        }
        search->paths[at].semi = search->paths[at].best_semi = semi;
        dominator[at] = waiting[semi];
        waiting[semi] = at;
    }
    for (uint32_t at = 1; at < search->count; at++)
        if (dominator[at] != search->paths[at].semi) dominator[at] = dominator[dominator[at]];
    return dominator;
}

/* A dominator has a lower number than what it dominates, so two passes place every subtree. */
static void put_in_preorder(const struct search *search, const uint32_t *dominator,
                            uint32_t *order) {
    g_autofree uint32_t *size = g_new0(uint32_t, search->count);
    g_autofree uint32_t *next_place = g_new0(uint32_t, search->count);
    for (uint32_t at = search->count; --at;) size[dominator[at]] += ++size[at];
    for (uint32_t at = 0; at < search->count; at++) {
        uint32_t place = next_place[dominator[at]];
        next_place[dominator[at]] += size[at];
        order[place] = search->vertex[at];
        next_place[at] = place + 1;
    }
}

struct dominators digraph_dominators(const struct digraph *graph, uint32_t top) {
    uint32_t count = graph->vertices;
    g_autofree uint32_t *vertex = g_new(uint32_t, count);
    struct search search = {0, g_new(uint32_t, count), vertex, g_new(struct path, count),
                            g_new(uint32_t, count)};
    number_depth_first(&search, graph, top);
    g_autofree uint32_t *dominator = find_dominators(&search, graph);
    g_free(search.paths);

    struct dominators tree = {search.count, .order = search.scratch, .parent = search.number};
    put_in_preorder(&search, dominator, tree.order);
    for (uint32_t at = 0; at < search.count; at++)
        tree.parent[vertex[at]] = at ? vertex[dominator[at]] : NO_VERTEX;
    return tree;
}

void dominators_clear(struct dominators *tree) {
    g_clear_pointer(&tree->order, g_free);
    g_clear_pointer(&tree->parent, g_free);
}

/* Adds `source` to a vertex's `sources`. Returns false if it is already there, or there is no
 * room. */
static bool add_source(uint32_t *sources, uint8_t most, uint32_t source) {
    for (uint8_t i = 0; i < most && sources[i] != source; i++) {
        if (sources[i] != NO_VERTEX) continue;
        sources[i] = source;
        return true;
    }
    return false;
}

/* One breadth-first search from all the sources. A vertex is queued once for each source that it
 * gains. */
uint32_t *digraph_nearest_sources(const struct digraph *graph, uint32_t first_source,
                                  uint32_t count, uint8_t most) {
    size_t places = (size_t)graph->vertices * most, queued = 0;
    uint32_t *sources = memset(g_new(uint32_t, places), 0xff, places * sizeof *sources);
    g_autofree uint32_t *queue = g_new(uint32_t, places);
    g_autofree uint8_t *passed_on = g_new0(uint8_t, graph->vertices);
    for (uint32_t source = first_source; source < first_source + count; source++)
        queue[queued++] = sources[(size_t)source * most] = source;
    for (size_t next = 0; next < queued; next++) {
        prefetch_arcs(graph, queue, next, 1, queued, sources, most * sizeof *sources);
        uint32_t from = queue[next], source = sources[(size_t)from * most + passed_on[from]++];
        EACH_ARC(arc, graph, from) {
            uint32_t to = graph->targets[arc];
            if (add_source(&sources[(size_t)to * most], most, source)) queue[queued++] = to;
        }
    }
    return sources;
}

/* Dijkstra's algorithm. No arc costs more than MOST_COST, so the priority queue is a ring of
 * MOST_COST + 1 buckets. */
uint32_t *digraph_cheapest_sources(const struct digraph *graph, uint32_t first_source,
                                   uint32_t count, const uint8_t *costs) {
    struct offer {
        uint32_t vertex, source;
    };
    uint32_t *sources = g_new(uint32_t, graph->vertices);
    memset(sources, 0xff, graph->vertices * sizeof *sources);
    GArray *ring[MOST_COST + 1];
    for (size_t i = 0; i <= MOST_COST; i++)
        ring[i] = g_array_new(false, false, sizeof(struct offer));
    for (uint32_t source = first_source; source < first_source + count; source++)
        g_array_append_vals(ring[0], &(struct offer){source, source}, 1);
    for (size_t cost = 0, waiting = count; waiting; cost++) {
        GArray *due = ring[cost % G_N_ELEMENTS(ring)];
        for (guint i = 0; i < due->len; i++, waiting--) {
            struct offer offer = g_array_index(due, struct offer, i);
            if (sources[offer.vertex] != NO_VERTEX) continue;
            sources[offer.vertex] = offer.source;
            EACH_ARC(arc, graph, offer.vertex) {
                if (sources[graph->targets[arc]] != NO_VERTEX) continue;
                g_array_append_vals(ring[(cost + costs[arc]) % G_N_ELEMENTS(ring)],
                                    &(struct offer){graph->targets[arc], offer.source}, 1);
                waiting++;
            }
        }
        if (due->len) g_array_set_size(due, 0);
    }
    for (size_t i = 0; i <= MOST_COST; i++) g_array_unref(ring[i]);
    return sources;
}
