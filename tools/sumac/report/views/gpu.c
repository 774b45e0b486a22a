/* The GPU's objects, one by one. */
#include "common/messages.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "report/views/build.h"

#include <inttypes.h>

/* The columns of the table of objects. */
enum { BYTES, DIMENSIONS, FORMAT, LABEL, TYPE, WIDTH, HEIGHT, DEPTH, LEVELS, SAMPLES, NUMBER };

static const struct table objects_pattern = {
    "objects", "GPU objects, largest first",
    .columns = {[BYTES] = {"bytes", "SIZE", UNIT_BYTES},
                [DIMENSIONS] = {"dimensions", "DIMENSIONS", UNIT_TEXT},
                [FORMAT] = {"format", "FORMAT", UNIT_TEXT},
                [LABEL] = {"label", "LABEL", UNIT_TEXT},
                [TYPE] = {"type", NULL, UNIT_TEXT},
                [WIDTH] = {"width", NULL, UNIT_COUNT},
                [HEIGHT] = {"height", NULL, UNIT_COUNT},
                [DEPTH] = {"depth", NULL, UNIT_COUNT},
                [LEVELS] = {"levels", NULL, UNIT_COUNT},
                [SAMPLES] = {"samples", NULL, UNIT_COUNT},
                [NUMBER] = {"number", NULL, UNIT_COUNT}}};

/* What the snapshot's other sections say of a block. */
struct details {
    const struct snapshot_gpu_shape *shape;
    const char *label;
};

/* Such as "256x256x6, 9 levels". The result is interned. */
static const char *dimensions_of(const struct snapshot_gpu_shape *shape) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu32 "x%" PRIu32, shape->width, shape->height);
    if (shape->depth > 1) g_string_append_printf(text, "x%" PRIu32, shape->depth);
    if (shape->levels > 1) g_string_append_printf(text, ", %" PRIu32 " levels", shape->levels);
    if (shape->samples > 1) g_string_append_printf(text, ", %" PRIu32 " samples", shape->samples);
    return g_intern_string(text->str);
}

static void add_object(struct table *table, const struct snapshot_block *block,
                       struct source source, struct details details) {
    const struct snapshot *snapshot = source.sites->snapshot;
    struct row *row = table_add_row(
        table, NULL, VALUES([BYTES] = (double)block->size, [NUMBER] = (double)block->number));
    row->source = source;
    row->texts[TYPE] = snapshot_text(snapshot, snapshot->sites.at[block->site].gpu_kind);
    row->texts[LABEL] = details.label;
    if (!details.shape) return;
    row->texts[DIMENSIONS] = dimensions_of(details.shape);
    if (details.shape->format) row->texts[FORMAT] = snapshot_text(snapshot, details.shape->format);
    row->values[WIDTH] = details.shape->width;
    row->values[HEIGHT] = details.shape->height;
    row->values[DEPTH] = details.shape->depth;
    row->values[LEVELS] = details.shape->levels;
    row->values[SAMPLES] = details.shape->samples;
}

static void add_objects(struct table *table, const struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    g_autofree struct details *details = g_new0(struct details, snapshot->blocks.count + 1);
    EACH(shape, snapshot->gpu_shapes) details[shape->block].shape = shape;
    EACH(preview, snapshot->previews) {
        details[preview->block].label = snapshot_text(snapshot, preview->text);
    }
    g_autofree struct source *sources = g_new0(struct source, snapshot->sites.count + 1);
    g_autoptr(Selection) selection =
        selection_new(analysis->sites, &analysis->filter, analysis->suppressions, true);
    EACH(block, snapshot->blocks) {
        if (site_memory(snapshot, block->site) != MEMORY_GPU || !selection_takes(selection, block))
            continue;
        struct source *source = &sources[block->site];
        if (!source->sites)
            *source = (struct source){analysis->sites, block->site, 1,
                                      site_origin(analysis->sites, block->site)};
        add_object(table, block, *source, details[block - snapshot->blocks.at]);
    }
    table_sort(table, NUMBER);
    table_sort(table, BYTES);
}

static void add_formats(struct view *view, const struct table *objects) {
    struct table *table = view_add_table(
        view, &(struct table){
                  "formats", "The same objects, by kind and format", "name",
                  .columns = {{"bytes", "SIZE", UNIT_BYTES}, {"count", "COUNT", UNIT_COUNT}}});
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < objects->rows->len; i++) {
        const struct row *object = objects->rows->pdata[i];
        g_autofree char *name = g_strjoin(", ", object->texts[TYPE], object->texts[FORMAT], NULL);
        struct row *row = g_hash_table_lookup(rows, name);
        if (!row) {
            row = table_add_row(table, g_steal_pointer(&name), VALUES(0));
            g_hash_table_insert(rows, row->label, row);
        }
        row->values[0] += object->values[BYTES];
        row->values[1]++;
    }
    table_sort(table, 0);
}

static void summarise(struct view *view, const struct analysis *analysis,
                      const struct table *objects) {
    double bytes = 0;
    guint count = objects->rows->len, live = 0;
    for (guint i = 0; i < count; i++)
        bytes += ((struct row *)objects->rows->pdata[i])->values[BYTES];
    EACH(block, view->snapshot->blocks) {
        live += site_memory(view->snapshot, block->site) == MEMORY_GPU;
    }
    add_sentence(view->summary, "%s in %u GPU object%s %s.", amount_text(bytes).text, count,
                 plural(count), analysis->scope);
    if (live > count)
        add_sentence(view->summary, "%u more %s left out.%s", live - count,
                     live - count == 1 ? "is" : "are",
                     analysis->filter.after ? " --all includes those from before the flag." : "");
    view_add_total(view, "bytes", bytes);
    view_add_total(view, "objects", count);
}

static bool has_gpu_sites(const struct snapshot *snapshot) {
    EACH(site, snapshot->sites) {
        if (site->gpu_kind) return true;
    }
    return false;
}

struct view *view_gpu(const struct analysis *analysis, bool whole_run, GError **error) {
    (void)whole_run; /* the analysis's filter already reflects --all */
    const struct snapshot *snapshot = analysis->snapshot;
    if (!snapshot_was_tracked(snapshot->process) ||
        !(snapshot->process->traits & SNAPSHOT_SEES_GPU || has_gpu_sites(snapshot))) {
        fail_with(error,
                  "%s was taken without tracking the GPU's objects. Start the game with 'sumac run "
                  "--gpu --track=leaks'",
                  snapshot->path);
        return NULL;
    }
    struct view *view = view_new("gpu", analysis);
    struct table *objects = view_add_table(view, &objects_pattern);
    add_objects(objects, analysis);
    add_formats(view, objects);
    summarise(view, analysis, objects);
    if (snapshot->process->traits & SNAPSHOT_STARTED_LATE ||
        coverage_has_level(snapshot, analysis->filter.after, LEVEL_OFF))
        add_sentence(view->notes, "Objects that were made while tracking was off are missing.");
    view_advise(view, objects);
    return view;
}
