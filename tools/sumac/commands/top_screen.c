#include "commands/top_screen.h"

#include "client/request.h"
#include "commands/tables.h"
#include "common/text.h"

#include <curses.h>
#include <inttypes.h>

/* The heaps and the tags get TABLE_ROWS rows each. If a game has both, and the screen has fewer
 * than ROOMY_LINES lines, they get half as many. */
enum { TABLE_ROWS = 6, ROOMY_LINES = 32, FOOTER_ROWS = 2, HISTORY_MARGIN = 24 };

/* Draws one row, cut at the edge of the screen. */
G_GNUC_PRINTF(3, 4) static void draw_row(int row, attr_t attributes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *end = text;
    for (int width = 0; *end; end = g_utf8_next_char(end)) {
        width += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
        if (width >= COLS) break;
    }
    attrset(attributes);
    if (mvhline(row, 0, ' ' | attributes, COLS) != ERR) addnstr(text, (int)(end - text));
    attrset(A_NORMAL);
}

/* This function and the next return the first row below what they drew. */
static int draw_table(int row, const char *heading, const GPtrArray *rows, guint most) {
    if (!rows->len) return row;
    draw_row(row++, A_REVERSE, "%s", heading);
    for (guint i = 0; i < MIN(rows->len, most); i++)
        draw_row(row++, A_NORMAL, "%s", (char *)rows->pdata[i]);
    return row + 1;
}

/* On a short screen the two tables share their rows, so that there is room for sites. */
static int draw_heaps_and_tags(const struct snapshot *summary, int row) {
    bool is_crowded = summary->heaps.count && summary->tags.count && LINES < ROOMY_LINES;
    guint most = is_crowded ? TABLE_ROWS / 2 : TABLE_ROWS;
    g_autoptr(GPtrArray) heaps = heaps_rows(summary, most);
    g_autoptr(GPtrArray) tags = tags_rows(summary);
    return draw_table(draw_table(row, HEAPS_HEADING, heaps, most), TAGS_HEADING, tags, most);
}

static void draw_history(int row, const char *name, const double *values, size_t count) {
    size_t shown = MIN(count, (size_t)MAX(COLS - HISTORY_MARGIN, 1));
    values += HISTORY_SECONDS - shown;
    double most = 0;
    for (size_t i = 0; i < shown; i++) most = MAX(most, values[i]);
    g_autoptr(GString) bars = g_string_new(NULL);
    add_sparkline(bars, values, shown);
    draw_row(row, A_NORMAL, "%-6s to %9s  %s", name, amount_text(most).text, bars->str);
}

guint top_cursor(const struct top *top) {
    const GPtrArray *sites = top->ranking->sites;
    for (guint i = 0; top->chosen && i < sites->len; i++)
        if (!strcmp(((struct top_site *)sites->pdata[i])->name, top->chosen)) return i;
    return 0;
}

static void draw_heading(const struct top *top, int row) {
    static const char *const names[TOP_ORDERS] = {"BYTES", "BLOCKS", "CHANGE", "CALLS/S",
                                                  "BYTES/S"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (enum top_order order = 0; order < TOP_ORDERS; order++)
        g_string_append_printf(text, "%*s%s", 10 - (int)strlen(names[order]),
                               order == top->order ? "*" : "", names[order]);
    draw_row(row, A_REVERSE, "%s  SITE, SINCE THE %s", text->str,
             top->summary->flags.count ? "FLAG" : "START");
}

static void draw_site(int row, const struct top_site *site, bool is_chosen) {
    g_autofree char *bytes =
        g_strconcat(tally_mark(site->tally), size_text(site->tally.bytes).text, NULL);
    g_autofree char *error =
        site->tally.variance > 0
            ? g_strconcat("±", size_text(margin_of_error(site->tally.variance)).text, "  ", NULL)
            : g_strdup("");
    draw_row(row, site->growth > 0 ? A_BOLD : A_NORMAL, "%10s%10" PRIu64 "%10s%10.0f%10s %c%s%s",
             bytes, site->tally.blocks, site->growth ? change_text((double)site->growth).text : "",
             site->call_rate, amount_text(site->byte_rate).text, is_chosen ? '>' : ' ', error,
             site->name);
}

static void draw_ranking(const struct top *top, int row) {
    draw_heading(top, row++);
    if (!top->ranking) {
        draw_row(row, A_NORMAL, "%4s%s", "",
                 top->totals.levels_so_far ? "reading symbols..." : "tracking is off; f starts it");
        return;
    }
    const GPtrArray *sites = top->ranking->sites;
    guint cursor = top_cursor(top),
          room = top->shows_stack ? 1 : (guint)MAX(LINES - FOOTER_ROWS - row, 1);
    for (guint i = cursor - cursor % room, end = MIN(i + room, sites->len); i < end; i++)
        draw_site(row++, sites->pdata[i], i == cursor);
    if (!top->shows_stack || !sites->len) return;
    g_auto(GStrv) frames = g_strsplit(((struct top_site *)sites->pdata[cursor])->stack, "\n", -1);
    for (char **frame = frames; *frame && **frame && row < LINES - FOOTER_ROWS; frame++, row++) {
        bool is_cut = row == LINES - FOOTER_ROWS - 1 && frame[1] && *frame[1];
        draw_row(row, A_NORMAL, "%s", is_cut ? "  ..." : *frame);
    }
}

void top_draw(const struct top *top) {
    const struct control_stats *stats = &top->totals.stats;
    struct tally unflagged = top->ranking ? top->ranking->in_ram : (struct tally){0};
    erase();
    draw_row(0, A_BOLD, "%d  %s", top->pid, top->command);
    struct tally live = {.blocks = stats->live_blocks, .bytes = stats->live_bytes};
    bool is_whole = reply_counts_every_block(&top->totals);
    /* The ranking is older than the totals, and blocks may have been freed since. */
    if (is_whole) {
        unflagged.blocks = MIN(unflagged.blocks, live.blocks);
        unflagged.bytes = MIN(unflagged.bytes, live.bytes);
    }
    draw_row(1, A_NORMAL, "%s %s   RSS %s   mapped %s   tracking %s", is_whole ? "live" : "in use",
             is_whole ? tally_text(live).text : size_text(stats->in_use_bytes).text,
             size_text(stats->resident_bytes).text, size_text(stats->mapped_bytes).text,
             level_name(top->totals.level));
    g_autofree char *on_gpu =
        top->ranking && top->ranking->on_gpu.blocks
            ? g_strdup_printf(", and %s on the GPU", size_text(top->ranking->on_gpu.bytes).text)
            : g_strdup("");
    if (top->totals.levels_so_far)
        draw_row(2, A_NORMAL, "unflagged %s%s   %.0f %s/s", tally_text(unflagged).text, on_gpu,
                 top->allocations_per_second,
                 top->totals.level == LEVEL_SAMPLE ? "samples" : "allocations");
    draw_history(3, "in use", top->in_use, top->history_count);
    draw_history(4, "RSS", top->resident, top->history_count);
    draw_ranking(top, draw_heaps_and_tags(top->summary, 6));
    draw_row(LINES - 2, A_NORMAL, "%s", top->message ? top->message : "");
    draw_row(LINES - 1, A_REVERSE,
             " f flag   d dump   s snapshot   o order   arrows choose   Enter stack   q quit");
    refresh();
}
