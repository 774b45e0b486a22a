/* The CSV report: a row for each group, quoted as RFC 4180 specifies. */
#include "report/formats.h"

#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/warning.h"

#include <inttypes.h>

void csv_add_text(GString *row, const char *text) {
    g_string_append_c(row, ',');
    if (!text || !*text) return;
    g_autoptr(GString) cell = g_string_new(NULL);
    escape_for_cell(cell, text);
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_c(row, '"');
    g_string_append(row, cell->str);
    g_string_append_c(row, '"');
}

void csv_add_place(GString *row, struct origin origin) {
    const struct frame *frame = origin.frame;
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    csv_add_text(row, file->str);
    g_string_append_printf(row, ",%" PRIu32, origin.line);
    csv_add_text(row, frame ? frame->short_function : NULL);
    csv_add_text(row, frame ? frame->address.module->name : NULL);
}

static void add_holders(GString *row, const struct analysis *analysis, const struct group *group) {
    g_autoptr(GString) text = g_string_new(NULL);
    struct chain chain;
    if (group_chain(analysis, group, &chain) && (chain.root || chain.count))
        chain_add_text(text, &chain, CHAIN_LINKS);
    csv_add_text(row, text->str);
}

static void add_other_holders(GString *row, const struct analysis *analysis,
                              const struct group *group) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(group_other_count(group), OTHERS_LISTED); i++) {
        struct chain chain;
        group_other_chain(analysis, group, i, &chain);
        if (i) g_string_append(text, "; ");
        chain_add_text(text, &chain, CHAIN_LINKS);
    }
    csv_add_text(row, text->str);
}

static bool has_cut_stacks(const struct analysis *analysis) {
    return analysis->snapshot->process->traits & SNAPSHOT_HAS_CUT_STACKS;
}

static void add_group(GString *row, const struct analysis *analysis, const struct group *group) {
    csv_add_text(row, trend_name(group));
    csv_add_text(row, verdict_name(group));
    g_string_append_printf(row, ",%" PRIu64 ",%" PRIu64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64,
                           group->live.bytes, group->live.blocks,
                           group_growth_per_cycle(analysis, group), group->lost.bytes,
                           group->lost.blocks);
    csv_add_place(row, group->origin);
    csv_add_text(row, group->class_name);
    csv_add_text(row, group->key.tag);
    g_string_append_printf(row, ",%d,%" PRIu32, group->key.resized, group->stacks);
    g_autofree char *id = group_id(group);
    csv_add_text(row, id);
    add_holders(row, analysis, group);
    csv_add_text(row, group->previews[0]
                          ? snapshot_text(analysis->snapshot, group->previews[0]->text)
                          : NULL);
    for (guint i = 0; i < analysis->snapshots->len; i++)
        g_string_append_printf(row, ",%" PRIu64, group->history[i].bytes);
    if (analysis_is_estimated(analysis))
        g_string_append_printf(row, ",%" PRIu64, margin_of_error(group->live.variance));
    if (has_cut_stacks(analysis))
        g_string_append_printf(row, ",%d", group_stack_is_cut(analysis, group));
    csv_add_text(row, memory_name(group->key.memory));
    csv_add_text(row, group_kind(group));
    g_string_append_printf(row, ",%" PRIu64 ",", group_whole(group)->live.bytes);
    if (group->folded_into) g_string_append_printf(row, "%u", group->folded_into->rank + 1);
    g_string_append_printf(row, ",%" PRId64 ",%" PRIu64,
                           group_growth_per_cycle(analysis, group_whole(group)),
                           group_whole(group)->lost.bytes);
    csv_add_text(row, group_maker(group));
    g_string_append_printf(row, ",%d", group_is_apart(analysis, group));
    g_autofree char *heaps = group_heap_names(group);
    if (analysis->snapshot->heaps.count) csv_add_text(row, heaps);
    if (analysis->lists_holders) add_other_holders(row, analysis, group);
}

void write_csv(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    fputs("rank,trend,verdict,bytes,blocks,bytes_per_cycle,lost_bytes,lost_blocks,file,line,"
          "function,module,class,tag,resized,stacks,id,holders,preview",
          out);
    for (guint i = 0; i < analysis->snapshots->len; i++) fprintf(out, ",bytes_%u", i + 1);
    if (analysis_is_estimated(analysis)) fputs(",bytes_error", out);
    if (has_cut_stacks(analysis)) fputs(",stack_cut", out);
    fputs(",memory,kind,total_bytes,folded_into,total_bytes_per_cycle,total_lost_bytes,made_by,"
          "library_own",
          out);
    if (analysis->snapshot->heaps.count) fputs(",heaps", out);
    fputs(analysis->lists_holders ? ",other_holders\r\n" : "\r\n", out);
    analysis_print_warnings(analysis);
    wrappers_print_note(analysis->symbols);
    coverage_print(analysis->snapshot, analysis->filter.after, true);

    g_autoptr(GString) row = g_string_new(NULL);
    guint count = layout_count(layout, analysis->ranked, G_MAXUINT);
    for (guint i = 0; i < count && !ferror(out); i++) {
        progress_show("writing the report", i, count);
        g_string_printf(row, "%u", i + 1);
        add_group(row, analysis, analysis->ranked->pdata[i]);
        fprintf(out, "%s\r\n", row->str);
    }
}

static void print_sentences(const GPtrArray *sentences) {
    for (guint i = 0; i < sentences->len; i++) print_message("%s", (char *)sentences->pdata[i]);
}

void print_sentences_of(const struct view *view) {
    print_sentences(view->warnings);
    print_sentences(view->notes);
}

static bool have_same_columns(const struct table *a, const struct table *b) {
    bool same = !g_strcmp0(a->label_key, b->label_key);
    for (size_t i = 0; same && (a->columns[i].key || b->columns[i].key); i++)
        same = !g_strcmp0(a->columns[i].key, b->columns[i].key);
    return same;
}

static void write_rows(const struct table *table, guint count, FILE *out) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        const struct row *row = table->rows->pdata[i];
        g_string_assign(text, table->key);
        for (size_t column = 0; table->columns[column].key; column++)
            if (table->columns[column].unit == UNIT_TEXT)
                csv_add_text(text, row->texts[column]);
            else
                add_decimal(g_string_append_c(text, ','), row->values[column]);
        if (table->label_key)
            csv_add_text(text, row->label);
        else
            csv_add_place(text, row->source.origin);
        fprintf(out, "%s\r\n", text->str);
    }
}

/* Writes the view's first table, and any other tables that have the same columns. */
void write_view_csv(const struct view *view, const struct layout *layout, FILE *out) {
    const struct table *first = view->tables->pdata[0];
    print_sentences_of(view);
    fputs("table", out);
    for (const struct column *column = first->columns; column->key; column++)
        fprintf(out, ",%s", column->key);
    fprintf(out, ",%s\r\n", first->label_key ? first->label_key : "file,line,function,module");
    for (guint i = 0; i < view->tables->len; i++) {
        const struct table *table = view->tables->pdata[i];
        if (have_same_columns(first, table))
            write_rows(table, layout_rows(layout, table, G_MAXUINT), out);
    }
}
