/* Any bytes are refused with a message, or are a snapshot that every format can show. */
#include "fuzz.h"

#include "common/progress.h"
#include "reader/flag_range.h"
#include "reader/wrappers.h"
#include "report/dump.h"
#include "report/owners.h"

/* Fixes the checksum, so that a mutated input reaches the checks after it. */
static GBytes *with_checksum(const uint8_t *data, size_t size) {
    uint8_t *copy = g_memdup2(data, size);
    if (size >= sizeof(uint64_t)) {
        uint64_t sum = snapshot_checksum(0, copy, size - sizeof sum);
        memcpy(copy + size - sizeof sum, &sum, sizeof sum);
    }
    return g_bytes_new_take(copy, size);
}

/* Every block of the game's must be in the tree once. */
static void show_owners(const struct analysis *analysis, struct layout layout, FILE *out) {
    g_autoptr(OwnersView) view = owners_view_new(analysis, &layout, NULL);
    if (!view) return;
    const struct snapshot *snapshot = analysis->snapshot;
    uint64_t bytes = 0;
    EACH(node, snapshot->nodes) bytes += node->traits & SNAPSHOT_NODE_INTERNAL ? 0 : node->size;
    FUZZ_REQUIRE(analysis->filter.heaps ||
                 bytes == owner_bytes(view->owners, view->owners->entries->pdata[0]));
    write_owners_text(view, &layout, out);
    write_owners_csv(view, &layout, out);
    layout.focus = (char[]){"B"};
    layout.depth = 2;
    g_autoptr(OwnersView) focused = owners_view_new(analysis, &layout, NULL);
    if (focused) write_owners_json(focused, &layout, out);
}

static uint64_t some_address(const struct snapshot *snapshot) {
    return snapshot->nodes.count
               ? snapshot->nodes.at[snapshot->process->pid % snapshot->nodes.count].address
               : 0;
}

static void show(struct analysis *analysis, bool by_line) {
    static FILE *null_stream;
    if (!null_stream) null_stream = fopen("/dev/null", "w");
    FUZZ_REQUIRE(null_stream);
    struct layout layout = {.top = -1, .stacks = by_line, .view = "leaks"};
    analysis->by_line = by_line;
    analysis->folds = true;
    if (by_line) wrappers_find(analysis->sites);
    analysis_run(analysis);
    struct dump_totals totals =
        dump_write(analysis->sites, &analysis->filter, analysis->suppressions,
                   (struct dump_columns){true, true}, null_stream);
    struct tally dumped = totals.in_ram;
    struct tally grouped = {0};
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = analysis->ranked->pdata[i];
        if (group->key.memory == MEMORY_HEAP && !group->folded_into)
            tally_add(&grouped, group_whole(group)->live);
    }
    const struct snapshot_process *process = analysis->snapshot->process;
    /* A dump does not scale samples, and may leave held blocks out. */
    if (!process->sample_interval && !(process->traits & SNAPSHOT_LEAKS_ARE_LOST))
        FUZZ_REQUIRE(grouped.blocks == dumped.blocks && grouped.bytes == dumped.bytes);
    write_text(analysis, &layout, null_stream);
    write_csv(analysis, &layout, null_stream);
    write_html(analysis, &layout, null_stream);
    write_pprof(analysis, &layout, null_stream);
    analysis_clear(analysis);

    show_owners(analysis, layout, null_stream);
    View *views[] = {view_classes(analysis, by_line, NULL),
                     view_owners_at(analysis, some_address(analysis->snapshot), NULL),
                     view_churn(analysis, by_line, NULL),
                     view_peak(analysis, by_line, NULL),
                     view_timeline(analysis, by_line, NULL),
                     view_resident(analysis, by_line, NULL),
                     view_gpu(analysis, by_line, NULL),
                     analysis_cycles(analysis) ? view_comparison(analysis, 1) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (!views[i]) continue;
        write_view_text(views[i], &layout, null_stream);
        write_view_csv(views[i], &layout, null_stream);
        view_free(views[i]);
    }
}

static struct snapshot_node *halve_sizes(const struct snapshot *snapshot) {
    struct snapshot_node *nodes =
        g_memdup2(snapshot->nodes.at, snapshot->nodes.count * sizeof *nodes);
    for (size_t i = 0; i < snapshot->nodes.count; i++) nodes[i].size /= 2;
    return nodes;
}

/* The earlier snapshots have the first parts of the same blocks, and the oldest has smaller nodes,
 * so that there is growth. */
static void report(const struct snapshot *snapshot) {
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    struct snapshot first = *snapshot, second = *snapshot;
    first.blocks.count /= 3;
    second.blocks.count /= 2;
    g_autofree struct snapshot_node *resized = halve_sizes(snapshot);
    first.nodes.at = resized;
    g_autoptr(Sites) oldest = sites_new(&first, symbols);
    g_autoptr(Sites) older = sites_new(&second, symbols);
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    g_autoptr(GPtrArray) series = g_ptr_array_new();
    if (snapshot->process->pid & 2) {
        g_ptr_array_add(series, oldest);
        g_ptr_array_add(series, older);
    }
    g_ptr_array_add(series, sites);

    char *heaps[] = {(char[]){"cave"}, NULL};
    struct analysis analysis = {.snapshots = series,
                                .sites = sites,
                                .snapshot = snapshot,
                                .symbols = symbols,
                                .suppressions = suppressions,
                                .filter = filter_after(0),
                                .one_run = true};
    if (snapshot->process->pid & 4) analysis.filter.heaps = heaps;
    g_autofree char *scope = flag_range_select(snapshot, "1", "end", &analysis.filter, NULL);
    analysis.scope = scope ? scope : "";
    show(&analysis, snapshot->process->pid & 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    progress_disable();
    g_autoptr(GBytes) bytes = with_checksum(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_parse(bytes, "input", &error);
    FUZZ_REQUIRE(!snapshot != !error);
    if (snapshot) report(snapshot);
    return 0;
}
