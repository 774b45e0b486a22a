/* The tree of owners as text. By default it is cut, so that it fits one screen. */
#include "common/text.h"
#include "report/formats/screen.h"
#include "report/notes.h"
#include "report/owners/rows.h"
#include "report/owners/words.h"
#include "report/views/build.h"

#include <math.h>

enum {
    USUAL_WIDTH = 100,
    FEWEST_ENTRIES = 5,
    /* An entry shares its line with its main child if they differ by at most 1/50. */
    PARTS_UNSEEN = 50,
};

struct printer {
    struct screen screen;
    const struct owners_view *view;
    const struct layout *layout;
    const struct owner_row *rows;
    guint count;
    unsigned width;
};

static bool has_history(const struct printer *printer) {
    return printer->view->owners->snapshots > 1;
}

static unsigned width_of(const char *text) {
    return (unsigned)g_utf8_strlen(text, -1);
}

static void put_figures(struct printer *printer, const struct owner_row *row) {
    struct screen *screen = &printer->screen;
    if (has_history(printer)) {
        bool grows = row->owner && owner_is_growing(printer->view->owners, row->owner);
        put(screen, grows ? RED : PLAIN, "%10s%s ", change_text((double)row->change).text,
            grows ? "*" : " ");
    }
    put(screen, PLAIN, "%9s  ", size_text(row->bytes).text);
    if (!has_history(printer))
        put(screen, PLAIN, "%4.0f%%  ",
            100 * share_of((double)row->bytes, (double)printer->rows[0].bytes));
}

static guint end_of(const struct printer *printer, guint index) {
    guint end = index + 1;
    while (end < printer->count && printer->rows[end].depth > printer->rows[index].depth) end++;
    return end;
}

static bool is_nearly(double part, double whole) {
    return fabs(whole - part) * PARTS_UNSEEN <= fabs(whole);
}

/* Whether row `index` has an heir: a child that is the only one shown, and has nearly all the bytes
 * and the change of row `first`. */
static bool has_heir(const struct printer *printer, guint first, guint index) {
    const struct owner_row *row = &printer->rows[index], *whole = &printer->rows[first];
    if (!row->children || !row[1].owner) return false;
    bool is_alone = row->children == 1 || (row->children == 2 && printer->layout->top &&
                                           !printer->rows[end_of(printer, index + 1)].owner);
    return is_alone && is_nearly((double)row[1].bytes, (double)whole->bytes) &&
           is_nearly((double)row[1].change, (double)whole->change);
}

/* "g_world → World → World.entities" says no more than "g_world → World.entities". */
static bool is_implied(const struct owner_row *row) {
    const struct owner_entry *owner = row->owner, *heir = row[1].owner;
    return owner->role == OWNER_BLOCKS && owner->count == 1 && owner->name &&
           owner->parent->role == OWNER_ROOT && heir->role == OWNER_FIELD &&
           g_str_has_prefix(heir->name, owner->name) && heir->name[strlen(owner->name)] == '.';
}

static void continue_line(struct printer *printer, const char *indent) {
    end_line(&printer->screen);
    put(&printer->screen, DIM, "%*s%s", has_history(printer) ? 23 : 18, "", indent);
}

/* Whether `before` and `text` fit on the line, with room left for the " …" that marks hidden
 * children. */
static bool fits(const struct printer *printer, const char *before, const char *text) {
    g_autofree char *safe = safe_text(text);
    return printer->screen.column + width_of(before) + width_of(safe) + width_of(" …") <
           printer->width;
}

/* A list of roots that ends in "and others" is incomplete anyway, so it drops names until it
 * fits. */
static char *fitted_label(const struct printer *printer, const struct owner_row *row) {
    char *label = owner_row_label(printer->view, row);
    if (!row->owner || !row->owner->sharers.has_more) return label;
    struct owner_entry shorter = *row->owner;
    for (size_t i = MOST_SHARERS; --i && !fits(printer, "", label);) {
        shorter.sharers.names[i] = NULL;
        g_free(label);
        label = owner_label(printer->view->analysis, &shorter);
    }
    return label;
}

static void put_wrapped(struct printer *printer, enum style style, const char *label,
                        const char *indent) {
    if (fits(printer, "", label)) {
        put(&printer->screen, style, "%s", label);
        return;
    }
    g_auto(GStrv) words = g_strsplit(label, " ", -1);
    for (char **word = words; *word; word++) {
        if (word > words && !fits(printer, " ", *word)) continue_line(printer, indent);
        put(&printer->screen, style, "%s%s", word > words ? " " : "", *word);
    }
}

/* Puts a row's label, and those of its heirs that fit. Returns the last row that it has put. */
static guint put_labels(struct printer *printer, guint first, const char *indent) {
    struct screen *screen = &printer->screen;
    g_autofree char *label = fitted_label(printer, &printer->rows[first]);
    const struct owner_entry *owner = printer->rows[first].owner;
    put_wrapped(printer,
                !owner                      ? DIM
                : owner->role == OWNER_LOST ? RED
                : owner->depth == 1         ? BOLD
                                            : PLAIN,
                label, indent);
    guint last = first;
    while (has_heir(printer, first, last)) {
        guint next = last + 1;
        if (has_heir(printer, first, next) && is_implied(&printer->rows[next])) next++;
        g_autofree char *heir = owner_row_label(printer->view, &printer->rows[next]);
        if (!fits(printer, " → ", heir)) break;
        last = next;
        put(screen, PLAIN, " → %s", heir);
    }
    return last;
}

static void put_remark(struct printer *printer, const char *opening, const char *text,
                       const char *indent) {
    if (!fits(printer, opening, text)) continue_line(printer, indent);
    put(&printer->screen, DIM, "%s%s", opening, text);
}

static void put_remarks(struct printer *printer, const struct owner_entry *owner,
                        const char *indent) {
    if (has_history(printer) && owner->oldest_count != owner->count)
        put_remark(printer, "  was ", count_text(owner->oldest_count).text, indent);
    g_autofree char *site = site_label(printer->view->analysis, owner->site);
    if (site) put_remark(printer, "  from ", site, indent);
    end_line(&printer->screen);
    if (site && printer->layout->stacks)
        site_add_stack(printer->screen.text, printer->view->analysis->sites, owner->site, "      ");
}

/* Puts the rows below `parent`. If the only such row is a sum of hidden children, it would say
 * nothing, and is left out. */
static void put_children(struct printer *printer, guint parent, const char *indent) {
    struct screen *screen = &printer->screen;
    guint children = printer->rows[parent].children;
    if (children == 1 && parent && !printer->rows[parent + 1].owner) return;
    for (guint child = parent + 1; children--; child = end_of(printer, child)) {
        put_figures(printer, &printer->rows[child]);
        put(screen, DIM, "%s%s", indent, !parent ? "" : children ? "├ " : "└ ");
        g_autofree char *deeper = g_strconcat(indent, !parent ? "" : children ? "│ " : "  ", NULL);
        guint last = put_labels(printer, child, deeper);
        const struct owner_row *row = &printer->rows[last];
        if (row->children == 1 && !row[1].owner) put(screen, DIM, " …");
        if (row->owner)
            put_remarks(printer, row->owner, deeper);
        else
            end_line(screen);
        put_children(printer, last, deeper);
    }
}

static void put_owners(struct printer *printer, guint count) {
    const struct view *view = printer->view->view;
    struct screen *screen = &printer->screen;
    g_autofree bool *chosen = owners_choose(printer->view, count);
    g_autoptr(GArray) rows = owners_rows(printer->view, chosen);
    printer->rows = (const struct owner_row *)rows->data;
    printer->count = rows->len;
    screen_restart(screen);
    put_sentences(screen, RED, view->warnings, G_MAXUINT);
    put_sentences(screen, PLAIN, view->summary, G_MAXUINT);
    end_line(screen);
    put(screen, DIM,
        has_history(printer) ? "    CHANGE   RETAINED  OWNER" : " RETAINED  SHARE  OWNER");
    end_line(screen);
    put_children(printer, 0, "");
    end_line(screen);
    put(screen, DIM, "Retained is what would be lost without the owner.%s",
        printer->view->owners->snapshots > 2 ? " * grew from each snapshot to the next." : "");
    end_line(screen);
    if (count < printer->view->ranked->len) {
        put(screen, DIM, "To see more, give --focus NAME, --top N or -o report.html.");
        end_line(screen);
    }
    put_sentences(screen, DIM, view->notes, G_MAXUINT);
}

void write_owners_text(const struct owners_view *view, const struct layout *layout, FILE *out) {
    g_autofree char *crash = notes_text(view->analysis->sites, "");
    if (*crash) fprintf(out, "%s\n", crash);
    struct printer printer = {screen_for(out), view, .layout = layout};
    printer.width = printer.screen.width ?: USUAL_WIDTH;
    guint count = layout_count(layout, view->ranked, 2 * printer.screen.height);
    do put_owners(&printer, count);
    while (layout->top < 0 && printer.screen.rows > printer.screen.height &&
           --count >= FEWEST_ENTRIES);
    screen_finish(&printer.screen, out);
}
