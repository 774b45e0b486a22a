/* A view as text. By default its tables are cut, so that it fits one screen. */
#include "report/formats.h"

#include "common/text.h"
#include "report/formats/screen.h"

#include <math.h>

enum { CELL_WIDTH = 9, FEWEST_SHOWN = 3 };

static struct size_text cell_text(enum value_unit unit, double value) {
    struct size_text cell;
    if (unit == UNIT_BYTES) return amount_text(value);
    if (unit == UNIT_CHANGE) return change_text(value);
    if (unit == UNIT_SECONDS) return time_text(value);
    if (unit == UNIT_SHARE)
        g_snprintf(cell.text, sizeof cell.text, "%.0f%%", 100 * value);
    else
        g_snprintf(cell.text, sizeof cell.text, "%.*f",
                   unit != UNIT_RATE || fabs(value) >= 100 || value == round(value) ? 0
                   : fabs(value) >= 1                                               ? 1
                                                                                    : 3,
                   value);
    return cell;
}

static int text_width(const char *text) {
    g_autofree char *safe = safe_text(text ?: "");
    return (int)g_utf8_strlen(safe, -1);
}

/* A text column is as wide as its longest cell among the rows that are shown. */
static int width_of(const struct table *table, guint index, guint shown) {
    const struct column *column = &table->columns[index];
    if (column->unit == UNIT_TEXT) {
        int width = text_width(column->heading);
        for (guint i = 0; i < shown; i++)
            width = MAX(width, text_width(((struct row *)table->rows->pdata[i])->texts[index]));
        return width;
    }
    return MAX(column->unit == UNIT_SHARE ? 0 : CELL_WIDTH,
               (int)g_utf8_strlen(column->heading, -1));
}

static void put_source(struct screen *screen, struct source source, bool whole_stack) {
    g_autoptr(GString) text = g_string_new(NULL);
    origin_add_brief(text, source.origin);
    put(screen, BOLD, "%s", text->str);
    if (source.origin.gpu_kind) put(screen, PLAIN, "  %s", source.origin.gpu_kind);
    if (source.origin.frame && source.origin.frame->short_function)
        put(screen, PLAIN, "  %s", source.origin.frame->short_function);
    site_add_callers(g_string_truncate(text, 0), source.sites, source.site, source.origin);
    if (text->len && !whole_stack) put(screen, DIM, " ← %s", text->str);
    end_line(screen);
    if (whole_stack) site_add_stack(screen->text, source.sites, source.site, "      ");
}

static void put_row(struct screen *screen, const struct table *table, const int *widths,
                    guint index, bool stacks) {
    const struct row *row = table->rows->pdata[index];
    bool repeats =
        index && ((struct row *)table->rows->pdata[index - 1])->values[0] == row->values[0];
    for (guint i = 0; table->columns[i].key; i++)
        if (table->columns[i].heading && table->columns[i].unit == UNIT_TEXT)
            put(screen, PLAIN, "%s%*s  ", row->texts[i] ?: "",
                widths[i] - text_width(row->texts[i]), "");
        else if (table->columns[i].heading)
            put(screen, PLAIN, "%*s  ", widths[i],
                repeats && i < table->repeated
                    ? ""
                    : cell_text(table->columns[i].unit, row->values[i]).text);
    if (row->chart) put(screen, PLAIN, "%s  ", row->chart);
    if (!table->label_key) {
        put_source(screen, row->source, stacks);
        if (!row->remark) return;
        put(screen, DIM, "%*s%s", CELL_WIDTH + 2, "", row->remark);
        end_line(screen);
        return;
    }
    put(screen, BOLD, "%s", row->label);
    if (row->remark) put(screen, DIM, ": %s", row->remark);
    end_line(screen);
}

static void put_table(struct screen *screen, const struct table *table, guint shown, bool stacks) {
    end_line(screen);
    put(screen, BOLD, "%s", table->title);
    if (shown < table->rows->len)
        put(screen, DIM, " (%u of %u; --top N shows more)", shown, table->rows->len);
    end_line(screen);
    const char *gap = "";
    int widths[MOST_COLUMNS] = {0}, after = 0;
    for (guint i = 0; table->columns[i].key; i++) {
        const struct column *column = &table->columns[i];
        if (!column->heading) continue;
        widths[i] = width_of(table, i, shown);
        int spare = widths[i] - text_width(column->heading);
        int before = column->unit == UNIT_TEXT ? 0 : spare;
        put(screen, DIM, "%s%*s%s", gap, after + before, "", column->heading);
        after = spare - before;
        gap = "  ";
    }
    end_line(screen);
    for (guint i = 0; i < shown; i++) put_row(screen, table, widths, i, stacks);
}

static void put_view(struct screen *screen, const struct view *view, const struct layout *layout,
                     guint usual) {
    screen_restart(screen);
    put_sentences(screen, RED, view->warnings, G_MAXUINT);
    put_sentences(screen, PLAIN, view->summary, G_MAXUINT);
    if (view->charts->len) end_line(screen);
    put_sentences(screen, PLAIN, view->charts, G_MAXUINT);
    for (guint i = 0; i < view->tables->len; i++) {
        const struct table *table = view->tables->pdata[i];
        if (table->title && table->rows->len)
            put_table(screen, table, layout_rows(layout, table, usual), layout->stacks);
    }
    if (view->notes->len) end_line(screen);
    put_sentences(screen, DIM, view->notes, G_MAXUINT);
}

void write_view_text(const struct view *view, const struct layout *layout, FILE *out) {
    struct screen screen = screen_for(out);
    guint usual = layout->stacks ? FEWEST_SHOWN : screen.height / 2;
    do put_view(&screen, view, layout, usual);
    while (layout->top < 0 && screen.rows > screen.height && --usual >= FEWEST_SHOWN);
    screen_finish(&screen, out);
}
