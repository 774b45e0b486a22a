#include "graph/typing/shapes.h"

/* A shape has a letter for each word, which says how the word relates to one array:
 *   S  its start    a  anywhere in it, or its end    i  anywhere in it
 *   E  its end      -  no pointer
 * A string has no end pointer, and a C++ stream's stops short of the buffer's last byte. */
static const char *const shapes[] = {"aaaaaaSE" /* FILE */, "SaE" /* vector */,
                                     "S-a-E" /* vector<bool> */};

/* A deque is the start of its map, a count, and two iterators. An iterator is these three words and
 * a pointer into the map. */
static const char deque_iterator[] = "iSE";
enum { FIRST_ITERATOR = 2, ITERATOR_WORDS = 4, DEQUE_WORDS = 10 };

enum { WINDOW = DEQUE_WORDS };

/* Fills `window` with the edges of WINDOW consecutive words, starting with the word of `first`. A
 * word with no edge gets NULL. */
static void fill_window(const struct snapshot *snapshot, const struct snapshot_edge *first,
                        const struct snapshot_edge *end, const struct snapshot_edge **window) {
    uint32_t word = snapshot->process->pointer_size;
    memset((void *)window, 0, WINDOW * sizeof *window);
    for (const struct snapshot_edge *edge = first; edge < end && edge < first + WINDOW; edge++) {
        uint32_t distance = edge->offset - first->offset;
        if (distance >= WINDOW * word) break;
        if (edge->within != SNAPSHOT_BY_DISTANCE) window[distance / word] = edge;
    }
}

static bool is_end_of(const struct snapshot *snapshot, const struct snapshot_edge *edge,
                      uint32_t array) {
    const struct snapshot_node *nodes = snapshot->nodes.at;
    return edge && edge->target == array + 1 && !edge->within &&
           nodes[array].address + nodes[array].size == nodes[array + 1].address;
}

/* If the words have the shape, marks their end pointers and returns true. */
static bool mark_shape(const struct snapshot *snapshot, const struct snapshot_edge **words,
                       const char *shape, bool *is_end) {
    const struct snapshot_edge *start = words[strcspn(shape, "S")];
    if (!start || start->within) return false;
    for (size_t i = 0; shape[i]; i++) {
        bool inside = words[i] && words[i]->target == start->target;
        bool at_end = is_end_of(snapshot, words[i], start->target);
        if (shape[i] == '-'   ? words[i] != NULL
            : shape[i] == 'E' ? !at_end
                              : !inside && !(shape[i] == 'a' && at_end))
            return false;
    }
    for (size_t i = 0; shape[i]; i++)
        if (is_end_of(snapshot, words[i], start->target))
            is_end[words[i] - snapshot->edges.at] = true;
    return true;
}

static bool is_deque(const struct snapshot_edge **words) {
    const struct snapshot_edge *map = words[0], *first = words[FIRST_ITERATOR + ITERATOR_WORDS - 1],
                               *last = words[DEQUE_WORDS - 1];
    return map && !map->within && !words[1] && words[FIRST_ITERATOR] && first && last &&
           first->target == map->target && last->target == map->target;
}

/* Returns the count of words that the container takes, or 1 if none starts here. */
static size_t mark_container(const struct snapshot *snapshot, const struct snapshot_edge **words,
                             bool *is_end) {
    if (is_deque(words)) {
        for (size_t at = FIRST_ITERATOR; at < DEQUE_WORDS; at += ITERATOR_WORDS)
            mark_shape(snapshot, words + at, deque_iterator, is_end);
        return DEQUE_WORDS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (mark_shape(snapshot, words, shapes[i], is_end)) return strlen(shapes[i]);
    return 1;
}

/* Containers are matched from left to right. So if the arrays of two full vectors touch, the second
 * vector's start is not taken for an end pointer. */
void mark_end_pointers(const struct snapshot *snapshot, bool *is_end) {
    enum { FEWEST_EDGES = 3 };
    const struct snapshot_edge *edges = snapshot->edges.at, *window[WINDOW];
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++) {
        uint32_t at = snapshot_first_edge(snapshot, holder);
        uint32_t end = snapshot_first_edge(snapshot, holder + 1);
        while (at + FEWEST_EDGES <= end && edges[at].offset != SNAPSHOT_NONE) {
            fill_window(snapshot, edges + at, edges + end, window);
            uint64_t past = edges[at].offset + mark_container(snapshot, window, is_end) *
                                                   snapshot->process->pointer_size;
            do at++;
            while (at < end && edges[at].offset < past);
        }
    }
}

/* The longest header, in bytes. A pointer further into a block more likely leads to a member. */
enum { LONGEST_HEADER = 32 };

/* An offset is a header only if globals point at it in blocks of this many different sizes. An
 * intrusive list also has many pointers to one offset, but in blocks of only a few sizes. */
enum { FEWEST_SIZES = 6 };

static bool is_programs_data(const struct snapshot *snapshot, const struct snapshot_root *root) {
    return root->kind == SNAPSHOT_ROOT_GLOBAL && root->place.module != SNAPSHOT_NONE &&
           snapshot->modules.at[root->place.module].traits & SNAPSHOT_MODULE_PROGRAM;
}

/* Returns the header's size, or 0 for none. It is the offset at which the program's globals point
 * into the most different sizes of block. */
static uint32_t find_header(const struct snapshot *snapshot) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint32_t sizes[LONGEST_HEADER + 1] = {0}, header = 0;
    uint32_t holder = (uint32_t)snapshot->nodes.count;
    EACH(region, snapshot->regions) {
        uint32_t end = snapshot_first_edge(snapshot, ++holder);
        if (!is_programs_data(snapshot, &region->root)) continue;
        for (uint32_t at = region->first_edge; at < end; at++) {
            const struct snapshot_edge *edge = &snapshot->edges.at[at];
            if (edge->within > LONGEST_HEADER || edge->within % sizeof(uint32_t)) continue;
            uint64_t key =
                snapshot->nodes.at[edge->target].size * (LONGEST_HEADER + 1) + edge->within;
            sizes[edge->within] += g_hash_table_add(seen, GSIZE_TO_POINTER(key));
        }
    }
    for (uint32_t offset = 1; offset <= LONGEST_HEADER; offset++)
        if (sizes[offset] > sizes[header]) header = offset;
    return sizes[header] >= FEWEST_SIZES ? header : 0;
}

/* Whether edge `at` points to the start of a node, and closely follows an edge that points past the
 * header of the node just before. */
static bool is_end_pointer(const struct snapshot *snapshot, uint32_t header, uint32_t first,
                           uint32_t at) {
    enum { NEAR = 2 };
    const struct snapshot_edge *edges = snapshot->edges.at;
    const struct snapshot_node *target = &snapshot->nodes.at[edges[at].target];
    if (edges[at].within || !edges[at].target ||
        target[-1].address + target[-1].size != target->address)
        return false;
    for (uint32_t back = 1; back <= MIN(NEAR, at - first); back++)
        if (edges[at - back].target == edges[at].target - 1 && edges[at - back].within >= header)
            return true;
    return false;
}

enum { POINTED_PAST = 1, POINTED_INTO = 2 };

/* Returns the POINTED_ bits of each node. A node has a header only if it is POINTED_PAST and not
 * POINTED_INTO, since a library's blocks have no header, and something points to their start. Two
 * kinds of edge do not set POINTED_INTO: links between headers, and a stack's stale copies of what
 * malloc returned. */
static uint8_t *find_pointed(const struct snapshot *snapshot, uint32_t header, bool *is_end) {
    uint8_t *pointed = g_new0(uint8_t, snapshot->nodes.count);
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++) {
        uint32_t first = snapshot_first_edge(snapshot, holder);
        bool is_node = holder < snapshot->nodes.count;
        bool is_global =
            !is_node &&
            snapshot->regions.at[holder - snapshot->nodes.count].root.kind == SNAPSHOT_ROOT_GLOBAL;
        for (uint32_t at = first; at < snapshot_first_edge(snapshot, holder + 1); at++) {
            const struct snapshot_edge *edge = &snapshot->edges.at[at];
            if (edge->within == header)
                pointed[edge->target] |= POINTED_PAST;
            else if (is_end_pointer(snapshot, header, first, at))
                is_end[at] = true;
            else if (edge->within < header && (is_node ? edge->offset >= header : is_global))
                pointed[edge->target] |= POINTED_INTO;
        }
    }
    return pointed;
}

static uint32_t after_header(uint32_t offset, uint32_t header) {
    if (offset >= SNAPSHOT_BY_DISTANCE) return offset;
    return offset < header ? SNAPSHOT_NONE : offset - header;
}

/* Doubles `first_words`. The second copy has the offsets that the nodes with a header need. */
static void shift_first_words(struct snapshot *view, uint32_t header) {
    size_t count = view->first_words.count;
    struct snapshot_place *words = g_new(struct snapshot_place, 2 * count);
    for (size_t i = 0; i < count; i++) {
        words[i] = words[count + i] = view->first_words.at[i];
        words[count + i].within = after_header(words[i].within, header);
    }
    view->first_words.at = words;
    view->first_words.count = 2 * count;
}

struct snapshot *headers_view_past(const struct snapshot *snapshot, bool *is_end) {
    uint32_t header = find_header(snapshot);
    if (!header) return NULL;
    g_autofree uint8_t *pointed = find_pointed(snapshot, header, is_end);
    struct snapshot *view = g_memdup2(snapshot, sizeof *snapshot);
    struct snapshot_node *nodes = g_memdup2(view->nodes.at, view->nodes.count * sizeof *nodes);
    struct snapshot_edge *edges = g_memdup2(view->edges.at, view->edges.count * sizeof *edges);
    for (uint32_t i = 0; i < view->nodes.count; i++) {
        if (nodes[i].size <= header) pointed[i] = 0;
        if (pointed[i] != POINTED_PAST) continue;
        nodes[i].address += header;
        nodes[i].size -= header;
        if (nodes[i].first_word != SNAPSHOT_NONE)
            nodes[i].first_word += (uint32_t)snapshot->first_words.count;
        for (uint32_t at = nodes[i].first_edge; at < snapshot_first_edge(snapshot, i + 1); at++)
            edges[at].offset = after_header(edges[at].offset, header);
    }
    for (size_t at = 0; at < view->edges.count; at++)
        if (pointed[edges[at].target] == POINTED_PAST)
            edges[at].within = after_header(edges[at].within, header);
    view->nodes.at = nodes;
    view->edges.at = edges;
    shift_first_words(view, header);
    return view;
}

void headers_free_view(struct snapshot *view) {
    if (!view) return;
    g_free((void *)view->nodes.at);
    g_free((void *)view->edges.at);
    g_free((void *)view->first_words.at);
    g_free(view);
}
