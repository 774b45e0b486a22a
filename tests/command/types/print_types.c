/* Prints what graph/typing.h says of every node and edge of a snapshot, a line for each. */
#include "graph/typing.h"

#include <inttypes.h>
#include <stdio.h>

static void print_edges(const struct snapshot *snapshot, const struct typing *typing,
                        uint32_t holder) {
    bool is_node = holder < snapshot->nodes.count;
    const struct snapshot_place *place =
        is_node ? NULL : &snapshot->regions.at[holder - snapshot->nodes.count].root.place;
    uint64_t start = is_node ? snapshot->nodes.at[holder].address : place->offset;
    if (place && place->module != SNAPSHOT_NONE) start += snapshot->modules.at[place->module].bias;
    for (uint32_t at = snapshot_first_edge(snapshot, holder);
         at < snapshot_first_edge(snapshot, holder + 1); at++) {
        const struct snapshot_edge *edge = &snapshot->edges.at[at];
        struct variable variable =
            is_node ? (struct variable){0} : typing_variable(typing, holder, at);
        printf("edge\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu64 "\t%d\t%s\t%s\t%s\n", holder,
               edge->target, start + edge->offset, typing_is_doubtful(typing, holder, at),
               typing_field(typing, holder, at) ?: "", variable.name ?: "", variable.type ?: "");
    }
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = argc == 2 ? snapshot_open(argv[1], &error) : NULL;
    if (!snapshot) {
        fprintf(stderr, "%s\n", error ? error->message : "usage: print_types SNAPSHOT");
        return 1;
    }
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    g_autoptr(Typing) typing = typing_new(sites);
    for (uint32_t node = 0; node < snapshot->nodes.count; node++) {
        struct node_type type = typing_node(typing, node);
        printf("node\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%d\t%s\t%s\n",
               snapshot->nodes.at[node].address, snapshot->nodes.at[node].size, type.objects,
               type.is_plumbing, type.name ?: "", type.is_at_most ? "at most" : "");
    }
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++)
        print_edges(snapshot, typing, holder);
    return 0;
}
