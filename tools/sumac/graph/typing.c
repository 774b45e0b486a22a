#include "graph/typing.h"

#include "graph/typing/end_pointers.h"
#include "symbols/lookup.h"

struct typing {
    const struct sites *sites;
    bool *is_end; /* by edge */
};

struct typing *typing_new(const struct sites *sites) {
    struct typing *typing = g_new(struct typing, 1);
    *typing = (struct typing){sites, g_new0(bool, sites->snapshot->edges.count)};
    mark_end_pointers(sites->snapshot, typing->is_end);
    return typing;
}

void typing_free(struct typing *typing) {
    g_free(typing->is_end);
    g_free(typing);
}

struct node_type typing_node(const struct typing *typing, uint32_t node) {
    uint32_t first_word = typing->sites->snapshot->nodes.at[node].first_word;
    return (struct node_type){sites_class(typing->sites, first_word), 1, false};
}

const char *typing_field(const struct typing *typing, uint32_t holder, uint32_t edge) {
    (void)typing, (void)holder, (void)edge;
    return NULL;
}

bool typing_is_doubtful(const struct typing *typing, uint32_t holder, uint32_t edge) {
    (void)holder;
    return typing->is_end[edge] ||
           typing->sites->snapshot->edges.at[edge].within == SNAPSHOT_BY_DISTANCE;
}

struct variable typing_variable(const struct typing *typing, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = typing->sites->snapshot;
    const struct snapshot_root *root = &snapshot->regions.at[holder - snapshot->nodes.count].root;
    if (root->kind != SNAPSHOT_ROOT_GLOBAL) return (struct variable){0};
    struct address address = sites_address(typing->sites, root->place);
    address.offset += snapshot->edges.at[edge].offset;
    uint64_t within = 0;
    const char *name = symbols_variable(typing->sites->symbols, address, &within);
    return (struct variable){name, NULL, address.offset - within};
}
