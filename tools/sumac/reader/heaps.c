#include "reader/heaps.h"

#include <inttypes.h>

const char *heap_name(const struct snapshot *snapshot, uint32_t heap) {
    return g_intern_string(heap ? snapshot_text(snapshot, snapshot->heaps.at[heap - 1].name)
                                : SNAPSHOT_DEFAULT_HEAP);
}

static int by_name_and_limit(const void *left, const void *right) {
    const struct heap_sum *a = left, *b = right;
    return strcmp(a->name, b->name) ?: (a->limit > b->limit) - (a->limit < b->limit);
}

static int largest_first(const void *left, const void *right) {
    const struct heap_sum *a = left, *b = right;
    return ((a->in_spans < b->in_spans) - (a->in_spans > b->in_spans)) ?: by_name_and_limit(a, b);
}

static void add_to(struct heap_sum *sum, const struct heap_sum *more) {
    sum->count += more->count;
    sum->in_use += more->in_use;
    sum->in_spans += more->in_spans;
    sum->peak_in_spans = MAX(sum->peak_in_spans, more->peak_in_spans);
}

static void merge_equals(GArray *sums) {
    g_array_sort(sums, by_name_and_limit);
    struct heap_sum *at = (struct heap_sum *)sums->data;
    guint kept = 0;
    for (guint i = 0; i < sums->len; i++) {
        if (kept && !by_name_and_limit(&at[kept - 1], &at[i]))
            add_to(&at[kept - 1], &at[i]);
        else
            at[kept++] = at[i];
    }
    g_array_set_size(sums, kept);
}

static void merge_from(GArray *sums, guint first) {
    struct heap_sum rest = {0};
    for (guint i = first; i < sums->len; i++)
        add_to(&rest, &g_array_index(sums, struct heap_sum, i));
    g_array_append_val(g_array_set_size(sums, first), rest);
}

GArray *heaps_summed(const struct snapshot *snapshot, guint most) {
    GArray *sums = g_array_new(false, false, sizeof(struct heap_sum));
    for (uint32_t i = 0; i < snapshot->heaps.count; i++) {
        const struct snapshot_heap *heap = &snapshot->heaps.at[i];
        struct heap_sum one = {.name = heap_name(snapshot, i + 1),
                               .count = 1,
                               .in_use = heap->in_use,
                               .in_spans = heap->in_spans,
                               .peak_in_spans = heap->peak_in_spans,
                               .limit = heap->limit};
        g_array_append_val(sums, one);
    }
    merge_equals(sums);
    g_array_sort(sums, largest_first);
    if (sums->len > most) merge_from(sums, most - 1);
    return sums;
}

char *heap_sum_label(const struct heap_sum *sum) {
    if (!sum->name) return g_strdup_printf("%" PRIu64 " other heaps", sum->count);
    return sum->count == 1 ? g_strdup(sum->name)
                           : g_strdup_printf("%s (%" PRIu64 " heaps)", sum->name, sum->count);
}
