/* Any bytes are refused with a message, or are a snapshot that every format can show. */
#include "fuzz.h"

#include "common/progress.h"
#include "reader/flag_range.h"
#include "reader/wrappers.h"
#include "report/dump.h"
#include "report/formats.h"

/* Fixes the checksum, so that a mutated input reaches the checks after it. */
static GBytes *with_checksum(const uint8_t *data, size_t size) {
    uint8_t *copy = g_memdup2(data, size);
    if (size >= sizeof(uint64_t)) {
        uint64_t sum = snapshot_checksum(0, copy, size - sizeof sum);
        memcpy(copy + size - sizeof sum, &sum, sizeof sum);
    }
    return g_bytes_new_take(copy, size);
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

    View *views[] = {view_churn(analysis, by_line, NULL), view_peak(analysis, by_line, NULL),
                     view_timeline(analysis, by_line, NULL), view_resident(analysis, by_line, NULL),
                     view_comparison(analysis)};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (!views[i]) continue;
        write_view_text(views[i], &layout, null_stream);
        write_view_csv(views[i], &layout, null_stream);
        view_free(views[i]);
    }
}

/* The earlier snapshots are the first parts of the same blocks, so that there is growth. */
static void report(const struct snapshot *snapshot) {
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    struct snapshot first = *snapshot, second = *snapshot;
    first.blocks.count /= 3;
    second.blocks.count /= 2;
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
