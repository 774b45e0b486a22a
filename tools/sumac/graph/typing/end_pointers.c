#include "graph/typing/end_pointers.h"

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

/* The edges of the words from one edge on; NULL for a word that has none. */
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

/* Marks the end pointers and returns true if the words have the shape. */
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

/* Containers are matched from left to right, so that of two full vectors whose arrays touch, the
 * second keeps its start. */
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
