/* The owners of one block: the chain of its dominators, and what points straight to it. */
#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "report/owners/words.h"
#include "report/views/build.h"

#include <inttypes.h>

/* A chain through a list of mixed blocks can have millions of links. Only its ends are shown. */
enum { LINKS_AT_EACH_END = 12, MOST_HOLDERS = 1000 };

/* Consecutive owners of one kind, each of which owns the next. */
struct run {
    uint32_t outermost, count;
};

static char *name_node(const struct retention *retention, uint32_t node, uint32_t count) {
    const struct snapshot_node *record = &retention->sites->snapshot->nodes.at[node];
    struct node_type type = typing_node(retention->typing, node);
    g_autofree char *size = exact_size(record->size);
    if (count > 1)
        return g_strdup_printf("%s × %s, linked", count_text(count).text, type.name ?: size);
    if (type.objects > 1)
        return g_strdup_printf("%s%s × %s at 0x%" PRIx64, type.is_at_most ? "up to " : "",
                               count_text(type.objects).text, type.name, record->address);
    return g_strdup_printf("%s%s at 0x%" PRIx64, type.name ? "" : "block of ", type.name ?: size,
                           record->address);
}

static bool are_alike(const struct retention *retention, uint32_t a, uint32_t b) {
    const struct snapshot_node *nodes = retention->sites->snapshot->nodes.at;
    const char *name = typing_node(retention->typing, a).name;
    return name == typing_node(retention->typing, b).name &&
           (name || nodes[a].size == nodes[b].size);
}

/* Returns the runs from the block upwards. The block itself is a run of its own. */
static GArray *find_runs(const struct retention *retention, uint32_t node) {
    GArray *runs = g_array_new(false, false, sizeof(struct run));
    for (; node < retention->holding.top; node = retention->tree.parent[node]) {
        struct run *last = runs->len > 1 ? &g_array_index(runs, struct run, runs->len - 1) : NULL;
        if (last && are_alike(retention, last->outermost, node))
            *last = (struct run){node, last->count + 1};
        else
            g_array_append_vals(runs, &(struct run){node, 1}, 1);
    }
    return runs;
}

static void add_link(struct table *table, const struct retention *retention, uint32_t vertex,
                     char *label) {
    table_add_row(table, label, VALUES((double)retention->bytes[vertex]));
}

static void add_run(struct table *table, const struct analysis *analysis,
                    const struct retention *retention, struct run run) {
    g_autofree char *name = name_node(retention, run.outermost, run.count);
    struct way way = retention_way(retention, run.outermost);
    bool shows_offset =
        way.offset != SNAPSHOT_NONE &&
        (way.offset || retention->tree.parent[run.outermost] < retention->holding.top);
    add_link(table, retention, run.outermost,
             way.field      ? g_strdup_printf("%s%s → %s", way.field,
                                         way.has_others ? " and other pointers" : "", name)
             : shows_offset ? g_strdup_printf("+%" PRIu32 ": %s", way.offset, name)
                            : g_strdup(name));
    g_autofree char *site = site_label(analysis, node_site(analysis->snapshot, run.outermost));
    if (site)
        ((struct row *)table->rows->pdata[table->rows->len - 1])->remark =
            g_strconcat("from ", site, NULL);
}

/* Adds the root or the cycle above the outermost block, if there is one. Returns the words that
 * complete "It is ...". */
static char *add_head(struct table *table, const struct retention *retention, uint32_t outermost) {
    const struct holding *holding = &retention->holding;
    const struct sharers *sharers = retention_sharers(retention, outermost);
    uint32_t head = retention->tree.parent[outermost];
    g_autofree char *names = sharers ? sharers_text(sharers) : NULL;
    if (names) return g_strconcat("shared by ", names, NULL);
    if (holding_role(holding, head) == VERTEX_ROOT) {
        add_link(table, retention, head, g_strdup(holding_root(holding, head)->name));
        return g_strconcat("owned by ", holding_root(holding, head)->name, NULL);
    }
    const char *lost = lost_word(retention->sites->snapshot);
    if (head == holding->lost) return g_strdup(lost);
    add_link(table, retention, head, g_strdup("a cycle"));
    return g_strconcat(lost, ", with a cycle of blocks that point to each other", NULL);
}

static void add_chain(struct view *view, const struct analysis *analysis,
                      const struct retention *retention, uint32_t node) {
    struct table *table = view_add_table(
        view,
        &(struct table){"owners", "Its owners, each of which owns the next", "owner",
                        .columns = {{"retained_bytes", "RETAINED", UNIT_BYTES}}, .is_whole = true});
    g_autoptr(GArray) runs = find_runs(retention, node);
    g_autofree char *fate =
        add_head(table, retention, g_array_index(runs, struct run, runs->len - 1).outermost);
    add_sentence(view->summary, "It is %s.", fate);
    for (guint i = runs->len; i--;) {
        struct run run = g_array_index(runs, struct run, i);
        if (runs->len - i <= LINKS_AT_EACH_END || i <= LINKS_AT_EACH_END) {
            add_run(table, analysis, retention, run);
            continue;
        }
        uint64_t left_out = 0;
        for (; i >= LINKS_AT_EACH_END; i--) left_out += g_array_index(runs, struct run, i).count;
        add_link(table, retention, run.outermost,
                 g_strdup_printf("%s more blocks", count_text(left_out).text));
        i++;
    }
}

static void add_holder(struct table *table, const struct retention *retention, uint32_t holder,
                       uint32_t edge) {
    const struct holding *holding = &retention->holding;
    const struct snapshot_edge *record = &retention->sites->snapshot->edges.at[edge];
    const struct root_word *word = holding_word(holding, edge);
    if (holder >= holding->top && !word) return; /* a doubtful word that has no arc */
    uint32_t vertex = word ? holding->first_root + word->root : holder;
    GString *label = g_string_new(NULL);
    g_autofree char *name =
        word ? g_strdup(holding_root(holding, vertex)->name) : name_node(retention, holder, 1);
    const char *field = typing_field(retention->typing, holder, edge);
    if (field)
        g_string_append_printf(label, "%s of ", field);
    else if (!word && record->offset != SNAPSHOT_NONE)
        g_string_append_printf(label, "+%" PRIu32 " of ", record->offset);
    struct row *row = table_add_row(table, g_string_free(g_string_append(label, name), false),
                                    VALUES((double)retention->bytes[vertex]));
    if (typing_is_doubtful(retention->typing, holder, edge))
        row->remark = g_strdup("perhaps only by chance");
}

static void add_holders(struct view *view, const struct retention *retention, uint32_t node) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    struct table *table = view_add_table(
        view, &(struct table){"holders", "What points to it", "owner",
                              .columns = {{"retained_bytes", "RETAINED", UNIT_BYTES}}});
    uint64_t pointers = 0;
    for (uint32_t i = 0, count = snapshot_holder_count(snapshot); i < count; i++) {
        uint32_t holder = (i + snapshot->nodes.count) % count; /* the regions first */
        for (uint32_t edge = snapshot_first_edge(snapshot, holder);
             edge < snapshot_first_edge(snapshot, holder + 1); edge++)
            if (snapshot->edges.at[edge].target == node && ++pointers <= MOST_HOLDERS)
                add_holder(table, retention, holder, edge);
    }
    view_add_total(view, "pointers", (double)pointers);
    if (!pointers) add_sentence(view->summary, "Nothing points to it.");
    if (pointers > MOST_HOLDERS)
        add_sentence(view->notes, "%s words point to it, and only the first %s are listed.",
                     count_text(pointers).text, count_text(MOST_HOLDERS).text);
}

struct view *view_owners_at(const struct analysis *analysis, uint64_t address, GError **error) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!analysis_has_graphs(analysis, "owners", error)) return NULL;
    uint32_t node = node_at(snapshot, address);
    if (node == SNAPSHOT_NONE) {
        fail_with(error, "0x%" PRIx64 " is in no live block of the heap", address);
        return NULL;
    }
    const struct snapshot_node *record = &snapshot->nodes.at[node];
    g_autoptr(Retention) retention = retention_new(analysis->sites, &analysis->filter);
    struct view *view = view_of_graph("owner", analysis, record->traits & SNAPSHOT_NODE_ROUNDED);
    g_autofree char *name = name_node(retention, node, 1);
    add_sentence(view->summary, "The %s retains %s.", name, size_text(retention->bytes[node]).text);
    if (record->traits & SNAPSHOT_NODE_INTERNAL)
        add_sentence(
            view->notes,
            "The block belongs to a tool and not to the game, so its own bytes are not counted.");
    view_add_total(view, "own_bytes", (double)record->size);
    view_add_total(view, "retained_bytes", (double)retention->bytes[node]);
    add_chain(view, analysis, retention, node);
    add_holders(view, retention, node);
    progress_clear();
    return view;
}
