/* The census: how many blocks each class has, their bytes, and what they retain. */
#include "common/text.h"
#include "report/owners/words.h"
#include "report/views/build.h"

enum { OWN, RETAINED, COUNT, BLOCKS, OWN_CHANGE, RETAINED_CHANGE, COUNT_CHANGE };

/* Only this many rows get a site. Resolving a site may read a library's debug information, which is
 * not worth it for the many small rows. */
enum { ROWS_WITH_SITES = 1000 };

static double change(uint64_t newest, uint64_t oldest) {
    return (double)newest - (double)oldest;
}

static char *label_of(const struct kind *kind) {
    if (kind->name) return g_strdup(kind->name);
    g_autofree char *size = exact_size(kind->size);
    return g_strconcat("unknown, ", size, NULL);
}

static void add_kind(struct table *table, const struct kind *kind) {
    struct census new = kind->newest, old = kind->oldest;
    if (!new.blocks && !old.blocks && !new.retained && !old.retained) return;
    table_add_row(table, label_of(kind),
                  VALUES((double)new.bytes, (double)new.retained, (double)new.objects,
                         (double)new.blocks, change(new.bytes, old.bytes),
                         change(new.retained, old.retained), change(new.objects, old.objects)))
        ->source.site = kind->site;
}

static void summarise(struct view *view, const struct owners *owners) {
    const struct owner_entry *top = owners->entries->pdata[0];
    uint64_t bytes = owner_bytes(owners, top), typed = 0, classes = 0;
    bool is_at_most = false;
    for (guint i = 0; i < owners->kinds.all->len; i++) {
        const struct kind *kind = owners->kinds.all->pdata[i];
        if (!kind->name || !kind->newest.blocks) continue;
        typed += kind->newest.bytes;
        classes++;
        is_at_most |= kind->is_at_most;
    }
    if (is_at_most)
        add_sentence(view->notes, "The count of an untracked array is how many objects fit in its "
                                  "block. The real count may be lower.");
    add_sentence(view->summary, "%s in %s block%s, of which %s is in %s known class%s.",
                 size_text(bytes).text, count_text(top->blocks).text, plural(top->blocks),
                 size_text(typed).text, count_text(classes).text, classes == 1 ? "" : "es");
    view_add_total(view, "bytes", (double)bytes);
    view_add_total(view, "blocks", (double)top->blocks);
    view_add_total(view, "typed_bytes", (double)typed);
    view_add_change(view, owners);
}

struct view *view_classes_of(const struct analysis *analysis, const struct owners *owners) {
    struct view *view = view_of_graph("classes", analysis, owners->has_rounded_sizes);
    summarise(view, owners);
    struct table *table = view_add_table(
        view, &(struct table){"classes", "Classes, and blocks of unknown type by size", "class",
                              .columns = {{"own_bytes", "OWN", UNIT_BYTES},
                                          {"retained_bytes", "RETAINED", UNIT_BYTES},
                                          {"count", "COUNT", UNIT_COUNT},
                                          {"blocks", NULL, UNIT_COUNT},
                                          {"change_own_bytes", "OWN +/-", UNIT_CHANGE},
                                          {"change_retained_bytes", "RETAINED +/-", UNIT_CHANGE},
                                          {"change_count", "COUNT +/-", UNIT_COUNT}}});
    for (guint i = 0; i < owners->kinds.all->len; i++) add_kind(table, owners->kinds.all->pdata[i]);
    table_sort(table, OWN);
    if (owners->snapshots > 1)
        table_sort(table, OWN_CHANGE);
    else
        table->columns[OWN_CHANGE].key = NULL;
    for (guint i = 0; i < MIN(table->rows->len, ROWS_WITH_SITES); i++) {
        struct row *row = table->rows->pdata[i];
        g_autofree char *site = site_label(analysis, row->source.site);
        if (site) row->remark = g_strconcat("from ", site, NULL);
    }
    add_sentence(view->notes, "Own bytes add up to the total. Retained bytes overlap, since one "
                              "class owns another.");
    return view;
}

struct view *view_classes(const struct analysis *analysis, bool whole_run, GError **error) {
    (void)whole_run;
    if (!analysis_has_graphs(analysis, "classes", error)) return NULL;
    g_autoptr(Owners) owners = owners_new(analysis->snapshots, &analysis->filter);
    return view_classes_of(analysis, owners);
}
