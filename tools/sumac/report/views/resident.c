/* Where the resident memory is. With several snapshots, also how that has changed. */
#include "reader/resident.h"

#include "common/messages.h"
#include "common/text.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <inttypes.h>

enum { BYTES, SHARE, CHANGE };

static struct table *add_table(struct view *view, const char *key, const char *title,
                               const char *label_key, bool has_earlier) {
    return view_add_table(view, &(struct table){key, title, label_key,
                                                .columns = {{"bytes", "RESIDENT", UNIT_BYTES},
                                                            {"share", "SHARE", UNIT_SHARE},
                                                            {has_earlier ? "change_bytes" : NULL,
                                                             "CHANGE", UNIT_CHANGE}}});
}

static void add_parts(struct view *view, struct resident now, struct resident earlier) {
    struct table *table = add_table(view, "parts", "The parts of RSS", "part", earlier.total > 0);
    table->is_whole = true;
    for (enum snapshot_part part = 0; part < SNAPSHOT_PARTS; part++)
        table_add_row(table, g_strdup(resident_part_name(part)),
                      VALUES(now.parts[part], share_of(now.parts[part], now.total),
                             now.parts[part] - earlier.parts[part]))
            ->remark = g_strdup(resident_part_meaning(part));
}

/* Adds one snapshot's mappings to their rows, by name. `total` is 0 for the earlier snapshot, which
 * only counts towards the change. Anonymous mappings merge and split as the game runs, so they
 * share one row. */
static void add_mappings_of(struct table *table, GHashTable *rows, const struct snapshot *snapshot,
                            double total) {
    EACH(record, snapshot->resident) {
        if (!record->size) continue;
        const char *name = resident_name(snapshot, record);
        struct row *row = g_hash_table_lookup(rows, name);
        if (!row) {
            row = table_add_row(table, g_strdup(name), VALUES(0));
            g_hash_table_insert(rows, row->label, row);
        }
        row->values[CHANGE] += total > 0 ? (double)record->bytes : -(double)record->bytes;
        if (total > 0) row->values[BYTES] += (double)record->bytes;
        row->values[SHARE] = share_of(row->values[BYTES], total);
    }
}

static char *describe_anonymous(const struct snapshot *snapshot) {
    const struct snapshot_resident *largest = NULL;
    size_t count = 0;
    EACH(record, snapshot->resident) {
        if (!record->size || *snapshot_text(snapshot, record->name)) continue;
        count++;
        if (!largest || record->bytes > largest->bytes) largest = record;
    }
    return largest
               ? g_strdup_printf("%zu mapping%s; the largest has %s at 0x%" PRIx64, count,
                                 plural(count), size_text(largest->bytes).text, largest->address)
               : NULL;
}

static void add_mappings(struct view *view, const struct snapshot *earlier, double total) {
    struct table *table =
        add_table(view, "mappings", "Files and other mappings", "mapping", earlier);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    if (earlier) add_mappings_of(table, rows, earlier, 0);
    add_mappings_of(table, rows, view->snapshot, total);
    struct row *anonymous = g_hash_table_lookup(rows, "anonymous");
    if (anonymous) anonymous->remark = describe_anonymous(view->snapshot);
    table_sort(table, BYTES);
    if (earlier) table_sort(table, CHANGE);
}

static void add_sites(struct view *view, const struct analysis *analysis, bool has_earlier,
                      double total) {
    struct table *table =
        add_table(view, "sites", "Mappings made while tracking", NULL, has_earlier);
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_MAPPED, weigh_by_peak);
    g_autoptr(Lines) earlier =
        lines_new(analysis, analysis->snapshots->pdata[0], MEMORY_MAPPED, weigh_by_peak);
    for (guint i = 0; i < lines->list->len; i++) {
        const struct line *line = lines->list->pdata[i], *before = lines_match(earlier, line);
        double bytes = (double)line->sum.live_bytes;
        table_add_row(table, NULL,
                      VALUES(bytes, share_of(bytes, total),
                             bytes - (before ? (double)before->sum.live_bytes : 0)))
            ->source = line->source;
    }
    table_sort(table, BYTES);
    table_sort(table, CHANGE);
}

static void add_gpu(struct view *view) {
    double bytes = 0;
    EACH(block, view->snapshot->blocks) {
        if (site_memory(view->snapshot, block->site) == MEMORY_GPU) bytes += (double)block->size;
    }
    if (bytes > 0)
        add_sentence(view->notes,
                     "GPU objects hold %s, which is in RSS only where the driver keeps it in RAM.",
                     amount_text(bytes).text);
    view_add_total(view, "gpu_bytes", bytes);
}

static double requested_bytes(const struct snapshot *snapshot) {
    double bytes = 0;
    EACH(block, snapshot->blocks) {
        if (block->kind != SNAPSHOT_REGISTERED && block->state != SNAPSHOT_INTERNAL &&
            block->state != SNAPSHOT_UNTRACKED)
            bytes += (double)block->size;
    }
    return bytes;
}

struct view *view_resident(const struct analysis *analysis, bool whole_run, GError **error) {
    (void)whole_run;
    const struct snapshot *snapshot = analysis->snapshot;
    const struct snapshot *first = ((const struct sites *)analysis->snapshots->pdata[0])->snapshot;
    if (!snapshot->resident.count) {
        fail_with(
            error, "%s does not say where its resident memory is. %s", snapshot->path,
            snapshot->process->traits & SNAPSHOT_FROM_OUTSIDE
                ? "It was read from a core file or with ptrace, and only the game itself measures "
                  "that"
                : "It is from an earlier release, or the game could not be copied or read /proc");
        return NULL;
    }
    struct view *view = view_new("resident", analysis);
    struct resident now = resident_of(snapshot),
                    earlier = first == snapshot ? (struct resident){0} : resident_of(first);
    double blocks = now.parts[SNAPSHOT_PART_LIVE] + now.parts[SNAPSHOT_PART_UNTRACKED];
    double untouched = MAX(requested_bytes(snapshot) - now.parts[SNAPSHOT_PART_LIVE], 0);
    add_sentence(view->summary, "RSS is %s, of which the game's blocks are %s.",
                 amount_text(now.total).text, amount_text(blocks).text);
    if (earlier.total > 0)
        add_sentence(view->summary, "It has changed by %s since the first snapshot.",
                     change_text(now.total - earlier.total).text);
    if (untouched > now.total / 100)
        add_sentence(
            view->notes,
            "Another %s of live blocks is not resident: it was never touched, or is in swap.",
            amount_text(untouched).text);
    view_add_total(view, "resident_bytes", now.total);
    view_add_total(view, "untouched_bytes", untouched);
    add_parts(view, now, earlier);
    add_sites(view, analysis, earlier.total > 0, now.total);
    add_mappings(view, earlier.total > 0 ? first : NULL, now.total);
    add_gpu(view);
    return view;
}
