#include "commands/tables.h"

#include "common/text.h"
#include "reader/heaps.h"

static int largest_first(const void *left, const void *right) {
    const struct snapshot_tag *a = left, *b = right;
    return (a->live_bytes < b->live_bytes) - (a->live_bytes > b->live_bytes);
}

static char *row_of_tag(const struct snapshot *summary, const struct snapshot_tag *tag) {
    g_autofree char *name = safe_text(snapshot_text(summary, tag->name));
    return g_strdup_printf("%10s %10s %10s  %s%s", size_text(tag->live_bytes).text,
                           size_text(tag->peak_bytes).text,
                           tag->budget ? size_text(tag->budget).text : "-", name,
                           tag->budget && tag->live_bytes > tag->budget ? " (over budget)" : "");
}

GPtrArray *tags_rows(const struct snapshot *summary) {
    g_autoptr(GArray) tags = g_array_new(false, false, sizeof(struct snapshot_tag));
    g_array_append_vals(tags, summary->tags.at, summary->tags.count);
    g_array_sort(tags, largest_first);
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tags->len; i++)
        g_ptr_array_add(rows, row_of_tag(summary, &g_array_index(tags, struct snapshot_tag, i)));
    return rows;
}

static char *row_of_heaps(const struct heap_sum *sum) {
    g_autofree char *label = heap_sum_label(sum);
    g_autofree char *safe_label = safe_text(label);
    return g_strdup_printf("%10s %10s %10s %10s  %s", size_text(sum->in_use).text,
                           size_text(sum->in_spans).text, size_text(sum->peak_in_spans).text,
                           sum->limit ? size_text(sum->limit).text : "-", safe_label);
}

GPtrArray *heaps_rows(const struct snapshot *summary, guint most) {
    g_autoptr(GArray) sums = heaps_summed(summary, most);
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < sums->len; i++)
        g_ptr_array_add(rows, row_of_heaps(&g_array_index(sums, struct heap_sum, i)));
    return rows;
}
