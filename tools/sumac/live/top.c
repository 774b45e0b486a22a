/* sumac top: a game's totals, tags and leading sites, kept up to date on a terminal. */
#include "live/ask.h"
#include "live/games.h"
#include "live/leaders.h"
#include "live/live.h"
#include "live/save.h"
#include "live/tags.h"

#include <curses.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TOTALS_EVERY_US = 1000000,
    RANK_EVERY_US = 2000000,
    RANKING_SHARE = 5, /* ranking copies the game, so it gets at most this fraction of the time */
    TAGS_SHOWN = 6,
};

struct top {
    pid_t pid;
    char *command;
    struct symbols *symbols;
    struct control_reply totals;
    struct snapshot *summary;
    GPtrArray *leaders; /* NULL until the first ranking after a flag */
    double allocations_per_second;
    gint64 totals_at, rank_due;
    char *message; /* the outcome of the last key, or why the view is stale */
    bool stale;
};

static void say(struct top *top, const char *message) {
    g_autofree char *one_line = g_strdelimit(g_strdup(message), "\n", ' ');
    g_free(top->message);
    top->message = safe_text(one_line);
}

static bool update_totals(struct top *top, GError **error) {
    g_auto(Answer) answer = {0};
    if (!ask(top->pid, (struct question){.command = CONTROL_STATS}, &answer, error)) return false;
    struct snapshot *summary = snapshot_open(answer.path, error);
    if (!summary) return false;
    gint64 now = g_get_monotonic_time();
    if (top->summary) {
        snapshot_free(top->summary);
        top->allocations_per_second = (double)(answer.reply.allocations - top->totals.allocations) *
                                      G_USEC_PER_SEC / (double)(now - top->totals_at);
    }
    if (answer.reply.flag != top->totals.flag) {
        g_clear_pointer(&top->leaders, g_ptr_array_unref);
        top->rank_due = 0;
    }
    top->summary = summary;
    top->totals = answer.reply;
    top->totals_at = now;
    return true;
}

static bool update_leaders(struct top *top, GError **error) {
    gint64 start = g_get_monotonic_time();
    if (start < top->rank_due) return true;
    GPtrArray *leaders = leaders_rank(top->pid, top->symbols, top->leaders, error);
    if (!leaders) return false;
    /* The first ranking is slow only because it reads the debug information. */
    gint64 cost = top->leaders ? g_get_monotonic_time() - start : 0;
    top->rank_due = start + MAX(RANK_EVERY_US, RANKING_SHARE * cost);
    if (top->leaders) g_ptr_array_unref(top->leaders);
    top->leaders = leaders;
    return true;
}

/* One row, cut at the edge of the screen. */
G_GNUC_PRINTF(3, 4) static void draw_row(int row, attr_t look, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *end = text;
    for (int width = 0; *end; end = g_utf8_next_char(end)) {
        width += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
        if (width >= COLS) break;
    }
    attrset(look);
    if (mvhline(row, 0, ' ' | look, COLS) != ERR) addnstr(text, (int)(end - text));
    attrset(A_NORMAL);
}

static int draw_tags(const struct snapshot *summary, int row) {
    g_autoptr(GPtrArray) tags = tags_rows(summary);
    if (!tags->len) return row;
    draw_row(row++, A_REVERSE, TAGS_HEADING);
    for (guint i = 0; i < MIN(tags->len, TAGS_SHOWN); i++)
        draw_row(row++, A_NORMAL, "%s", (char *)tags->pdata[i]);
    return row + 1;
}

static void draw_leaders(const struct top *top, int row) {
    draw_row(row++, A_REVERSE, "%10s %10s %10s  SITE, SINCE THE %s", "BYTES", "BLOCKS", "CHANGE",
             top->totals.flag ? "FLAG" : "START");
    if (!top->leaders) draw_row(row, A_NORMAL, "%34s%s", "", "reading symbols...");
    for (guint i = 0; top->leaders && i < top->leaders->len && row < LINES - 2; i++) {
        const struct leader *leader = top->leaders->pdata[i];
        g_autofree char *change = g_strconcat(leader->growth < 0 ? "-" : "+",
                                              size_text(llabs(leader->growth)).text, NULL);
        draw_row(row++, leader->growth > 0 ? A_BOLD : A_NORMAL, "%10s %10" PRIu64 " %10s  %s",
                 size_text(leader->tally.bytes).text, leader->tally.blocks,
                 leader->growth ? change : "", leader->name);
    }
}

static void draw(const struct top *top) {
    const struct control_stats *stats = &top->totals.stats;
    struct tally unflagged = {0};
    for (guint i = 0; top->leaders && i < top->leaders->len; i++)
        tally_add(&unflagged, ((struct leader *)top->leaders->pdata[i])->tally);
    erase();
    draw_row(0, A_BOLD, "%d  %s", top->pid, top->command);
    draw_row(1, A_NORMAL, "live %s in %" PRIu64 " blocks   RSS %s   mapped %s",
             size_text(stats->live_bytes).text, stats->live_blocks,
             size_text(stats->resident_bytes).text, size_text(stats->mapped_bytes).text);
    draw_row(2, A_NORMAL, "unflagged %s in %" PRIu64 " blocks   %.0f allocations/s",
             size_text(unflagged.bytes).text, unflagged.blocks, top->allocations_per_second);
    draw_leaders(top, draw_tags(top->summary, 4));
    draw_row(LINES - 2, A_NORMAL, "%s", top->message ? top->message : "");
    draw_row(LINES - 1, A_REVERSE, " f flag   d dump   s snapshot   q quit");
    refresh();
}

static void update(struct top *top) {
    g_autoptr(GError) error = NULL;
    bool was_stale = top->stale;
    top->stale = !update_totals(top, &error);
    if (!top->stale && !top->leaders) draw(top);
    top->stale = top->stale || !update_leaders(top, &error);
    if (top->stale || was_stale) say(top, top->stale ? error->message : "");
    if (top->stale) top->allocations_per_second = 0;
}

/* In the current directory, and never a file that exists. */
static char *fresh_name(pid_t pid, const char *kind, const char *extension) {
    for (unsigned number = 1;; number++) {
        char *name = g_strdup_printf("%s-%d-%u.%s", kind, pid, number, extension);
        if (access(name, F_OK) != 0) return name;
        g_free(name);
    }
}

static char *act(pid_t pid, int key, GError **error) {
    if (key == 'f') {
        g_auto(Answer) answer = {0};
        if (!ask(pid, (struct question){.command = CONTROL_FLAG}, &answer, error)) return NULL;
        return g_strdup_printf("flagged at allocation %" PRIu64, answer.reply.result);
    }
    g_autofree char *path =
        key == 'd' ? fresh_name(pid, "leaks", "txt") : fresh_name(pid, "snapshot", "sumac");
    return key == 'd' ? save_dump(pid, &(struct dump_options){0}, path, error)
                      : save_snapshot(pid, CONTROL_SCAN, path, error);
}

static void press(struct top *top, int key) {
    say(top, "working...");
    draw(top);
    g_autoptr(GError) error = NULL;
    g_autofree char *outcome = act(top->pid, key, &error);
    update(top);
    say(top, outcome ? outcome : error->message);
    clearok(stdscr, true); /* advice about symbols may have been printed over the screen */
}

static void watch(struct top *top) {
    gint64 due = 0;
    for (int key = ERR; key != 'q' && isatty(STDIN_FILENO); key = getch()) {
        if (key == 'f' || key == 'd' || key == 's') press(top, key);
        if (g_get_monotonic_time() >= due) {
            update(top);
            due = g_get_monotonic_time() + TOTALS_EVERY_US;
        }
        draw(top);
        timeout((int)MAX((due - g_get_monotonic_time()) / 1000 + 1, 1));
    }
}

static int show(struct top *top) {
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        complain("cannot draw on this terminal. Set TERM, or use 'sumac stats'.");
        return EXIT_FAILURE;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    watch(top);
    endwin();
    delscreen(screen);
    return EXIT_SUCCESS;
}

int top_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Shows a game's memory live, with the sites that have taken most since the "
                    "flag.\nKeys: f flags, d dumps and s saves a snapshot in this directory; q "
                    "quits.",
                    NULL);
    struct top top = {.pid = game_from_operands(argc, argv, NULL)};
    g_autoptr(GError) error = NULL;
    progress_disable();
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        fail_with(&error, "top needs a terminal. For a script, use 'sumac stats'.");
    if (error || !update_totals(&top, &error)) return complain_of(error);
    top.command = game_command_line(top.pid);
    top.symbols = symbols_new(&(struct symbol_options){0});
    int status = show(&top);
    if (top.leaders) g_ptr_array_unref(top.leaders);
    snapshot_free(top.summary);
    symbols_free(top.symbols);
    g_free(top.command);
    g_free(top.message);
    return status;
}
