#include "report/formats/json.h"

#include "report/formats/json_writer.h"

/* The page can list the sites of any stretch of the timeline, so it needs more rows of the
 * timeline's tables than of the others. */
enum { ROWS_ON_A_PAGE = 128, SERIES_ON_A_PAGE = 2000 };

static void add_source(GString *out, struct source source) {
    const struct frame *own = source.origin.frame;
    json_add_origin(out, source.origin);
    json_text(out, "module", own ? own->address.module->name : NULL);
    json_text(out, "kind", source.origin.gpu_kind);
    json_unsigned(out, "stacks", source.stacks);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    json_token(out, "stack", "[");
    for (guint i = site_frames(source.sites, source.site, source.origin, frames); i < frames->len;
         i++) {
        const struct frame *frame = frames->pdata[i];
        frame_add_name(g_string_truncate(text, 0), frame);
        if (frame->short_function)
            origin_add_brief(g_string_append(text, " at "), origin_at(frame));
        json_text(out, NULL, text->str);
    }
    g_string_append_c(out, ']');
}

static void add_steps(GString *out, const GArray *steps) {
    json_token(out, "changes", "[");
    for (guint i = 0; i < steps->len; i++) {
        json_token(out, NULL, "[");
        json_unsigned(out, NULL, g_array_index(steps, struct step, i).point);
        json_decimal(out, NULL, g_array_index(steps, struct step, i).bytes);
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, ']');
}

static void add_spells(GString *out, const GArray *spells) {
    json_token(out, "spells", "[");
    for (guint i = 0; i < spells->len; i++) {
        const struct line_spell *spell = &g_array_index(spells, struct line_spell, i);
        const double values[] = {spell->start, spell->end, spell->calls, spell->bytes};
        json_token(out, NULL, "[");
        for (size_t at = 0; at < G_N_ELEMENTS(values); at++) json_decimal(out, NULL, values[at]);
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, ']');
}

static bool is_error(const struct column *column) {
    return column->key && !g_strcmp0(column->heading, "±");
}

struct ordering {
    const struct table *table;
    size_t column;
};

static int largest_first(const void *left, const void *right, void *context) {
    const struct ordering *order = context;
    const struct row *a = order->table->rows->pdata[*(const guint *)left],
                     *b = order->table->rows->pdata[*(const guint *)right];
    return (a->values[order->column] < b->values[order->column]) -
           (a->values[order->column] > b->values[order->column]);
}

/* Marks the first `count` rows. The page can sort by any column, so with `for_page` this also marks
 * the `count` largest rows of each column. */
static bool *choose_rows(const struct table *table, guint count, bool for_page) {
    bool *chosen = g_new0(bool, table->rows->len + 1);
    memset(chosen, true, count);
    for (size_t at = 0; for_page && count < table->rows->len && table->columns[at].key; at++) {
        if (!table->columns[at].heading || is_error(&table->columns[at])) continue;
        g_autoptr(GArray) order = json_first_ranks(table->rows->len);
        g_array_sort_with_data(order, largest_first, &(struct ordering){table, at});
        for (guint i = 0; i < count; i++) chosen[g_array_index(order, guint, i)] = true;
    }
    return chosen;
}

static void add_rows(GString *out, const struct table *table, guint count, bool for_page) {
    g_autofree bool *chosen = choose_rows(table, count, for_page);
    json_token(out, table->key, "[");
    for (guint i = 0; i < table->rows->len; i++) {
        if (!chosen[i]) continue;
        const struct row *row = table->rows->pdata[i];
        json_token(out, NULL, "\n{");
        for (size_t column = 0; table->columns[column].key; column++)
            if (table->columns[column].unit == UNIT_TEXT)
                json_text(out, table->columns[column].key, row->texts[column]);
            else
                json_decimal(out, table->columns[column].key, row->values[column]);
        if (table->label_key)
            json_text(out, table->label_key, row->label);
        else
            add_source(out, row->source);
        if (row->remark) json_text(out, "remark", row->remark);
        if (row->steps) add_steps(out, row->steps);
        if (row->spells) add_spells(out, row->spells);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_design(GString *out, const struct table *table, guint most_rows) {
    static const char *const units[] = {
        [UNIT_BYTES] = "bytes", [UNIT_CHANGE] = "change", [UNIT_COUNT] = "count",
        [UNIT_RATE] = "rate",   [UNIT_SHARE] = "share",   [UNIT_SECONDS] = "seconds",
        [UNIT_TEXT] = "text"};
    json_token(out, NULL, "{");
    json_text(out, "key", table->key);
    json_text(out, "title", table->title);
    json_text(out, "label", table->label_key);
    json_unsigned(out, "repeated", table->repeated);
    json_unsigned(out, "count", table->rows->len);
    json_unsigned(out, "most_rows", most_rows);
    json_token(out, "columns", "[");
    for (const struct column *column = table->columns; column->key; column++) {
        if (!column->heading || is_error(column)) continue;
        json_token(out, NULL, "{");
        json_text(out, "key", column->key);
        json_text(out, "heading", column->heading);
        json_text(out, "unit", units[column->unit]);
        json_text(out, "error", is_error(column + 1) ? column[1].key : NULL);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]}");
}

static guint rows_on_a_page(const struct layout *layout, const struct table *table) {
    bool are_series = table->rows->len && ((struct row *)table->rows->pdata[0])->steps;
    return layout_rows(layout, table, are_series ? SERIES_ON_A_PAGE : ROWS_ON_A_PAGE);
}

void json_open_view(GString *out, const char *key, const struct view *view) {
    json_token(out, key, "{\"format\":\"sumac-view\",\"version\":1");
    json_text(out, "view", view->name);
    json_text(out, "program", snapshot_text(view->snapshot, view->snapshot->process->program));
    json_bool(out, "estimated", view->is_estimated);
    json_texts(out, "warnings", view->warnings);
    json_texts(out, "summary", view->summary);
    json_texts(out, "notes", view->notes);
    json_token(out, "totals", "{");
    for (guint i = 0; i < view->totals->len; i++)
        json_decimal(out, g_array_index(view->totals, struct total, i).key,
                     g_array_index(view->totals, struct total, i).value);
    g_string_append_c(out, '}');
}

void json_add_view(GString *out, const char *key, const struct view *view,
                   const struct layout *layout, bool for_page) {
    json_open_view(out, key, view);
    for (guint i = 0; i < view->tables->len; i++) {
        const struct table *table = view->tables->pdata[i];
        add_rows(out, table,
                 for_page ? rows_on_a_page(layout, table) : layout_rows(layout, table, G_MAXUINT),
                 for_page);
    }
    if (for_page) {
        json_token(out, "tables", "[");
        for (guint i = 0; i < view->tables->len; i++) {
            const struct table *table = view->tables->pdata[i];
            if (table->title) add_design(out, table, rows_on_a_page(layout, table));
        }
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, '}');
}

void write_view_json(const struct view *view, const struct layout *layout, FILE *out) {
    /* The bracket, which is not printed, prevents a leading comma. */
    g_autoptr(GString) text = g_string_new("[");
    json_add_view(text, NULL, view, layout, false);
    fprintf(out, "%s\n", text->str + 1);
}
