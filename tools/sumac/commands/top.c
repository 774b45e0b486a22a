/* sumac top: a live view of a game's totals, tags and largest sites. */
#include "commands.h"

#include "client/choice.h"
#include "client/games.h"
#include "client/request.h"
#include "client/save.h"
#include "client/tags.h"
#include "client/top_sites.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"

#include <curses.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TOTALS_EVERY_US = 1000000,
    RANK_EVERY_US = 2000000,
    RANK_INTERVAL_FACTOR = 5, /* ranking pauses the game, so wait this many times its cost */
    TAGS_SHOWN = 6,
};

struct top {
    pid_t pid;
    char *command;
    struct symbols *symbols;
    struct control_reply totals;
    struct snapshot *summary;
    GPtrArray *ranking; /* NULL until the first ranking after a flag */
    double allocations_per_second;
    gint64 totals_at, rank_due;
    char *message; /* the outcome of the last key, or why the view is stale */
    bool stale;
};

static void set_message(struct top *top, const char *message) {
    g_autofree char *one_line = g_strdelimit(g_strdup(message), "\n", ' ');
    g_free(top->message);
    top->message = safe_text(one_line);
}

static bool update_totals(struct top *top, GError **error) {
    g_auto(Response) response = {0};
    if (!request_send(top->pid, (struct request){.command = CONTROL_STATS}, &response, error))
        return false;
    gint64 now = g_get_monotonic_time();
    if (top->summary) {
        snapshot_free(top->summary);
        top->allocations_per_second =
            (double)(response.reply.allocations - top->totals.allocations) * G_USEC_PER_SEC /
            (double)(now - top->totals_at);
    }
    if (response.reply.flag != top->totals.flag || response.reply.level != top->totals.level) {
        g_clear_pointer(&top->ranking, g_ptr_array_unref);
        top->rank_due = 0;
    }
    top->summary = g_steal_pointer(&response.snapshot);
    top->totals = response.reply;
    top->totals_at = now;
    return true;
}

static bool update_ranking(struct top *top, GError **error) {
    gint64 start = g_get_monotonic_time();
    if (start < top->rank_due || !top->totals.levels_so_far) return true;
    GPtrArray *ranking = top_sites_rank(top->pid, top->symbols, top->ranking, error);
    if (!ranking) return false;
    /* The first ranking also reads the debug information, so its cost is not counted. */
    gint64 cost = top->ranking ? g_get_monotonic_time() - start : 0;
    top->rank_due = start + MAX(RANK_EVERY_US, RANK_INTERVAL_FACTOR * cost);
    if (top->ranking) g_ptr_array_unref(top->ranking);
    top->ranking = ranking;
    return true;
}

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

static int draw_tags(const struct snapshot *summary, int row) {
    g_autoptr(GPtrArray) tags = tags_rows(summary);
    if (!tags->len) return row;
    draw_row(row++, A_REVERSE, TAGS_HEADING);
    for (guint i = 0; i < MIN(tags->len, TAGS_SHOWN); i++)
        draw_row(row++, A_NORMAL, "%s", (char *)tags->pdata[i]);
    return row + 1;
}

static void draw_ranking(const struct top *top, int row) {
    draw_row(row++, A_REVERSE, "%10s %10s %10s  SITE, SINCE THE %s", "BYTES", "BLOCKS", "CHANGE",
             top->summary->flags.count ? "FLAG" : "START");
    if (!top->ranking)
        draw_row(row, A_NORMAL, "%34s%s", "",
                 top->totals.levels_so_far ? "reading symbols..." : "tracking is off; f starts it");
    for (guint i = 0; top->ranking && i < top->ranking->len && row < LINES - 2; i++) {
        const struct top_site *site = top->ranking->pdata[i];
        g_autofree char *change =
            g_strconcat(site->growth < 0 ? "-" : "+", size_text(llabs(site->growth)).text, NULL);
        g_autofree char *bytes =
            g_strconcat(tally_mark(site->tally), size_text(site->tally.bytes).text, NULL);
        draw_row(row++, site->growth > 0 ? A_BOLD : A_NORMAL, "%10s %10" PRIu64 " %10s  %s", bytes,
                 site->tally.blocks, site->growth ? change : "", site->name);
    }
}

static void draw(const struct top *top) {
    const struct control_stats *stats = &top->totals.stats;
    struct tally unflagged = {0};
    for (guint i = 0; top->ranking && i < top->ranking->len; i++)
        tally_add(&unflagged, ((struct top_site *)top->ranking->pdata[i])->tally);
    erase();
    draw_row(0, A_BOLD, "%d  %s", top->pid, top->command);
    struct tally live = {.blocks = stats->live_blocks, .bytes = stats->live_bytes};
    bool is_whole = reply_counts_every_block(&top->totals);
    draw_row(1, A_NORMAL, "%s %s   RSS %s   mapped %s   tracking %s", is_whole ? "live" : "in use",
             is_whole ? tally_text(live).text : size_text(stats->in_use_bytes).text,
             size_text(stats->resident_bytes).text, size_text(stats->mapped_bytes).text,
             level_name(top->totals.level));
    if (top->totals.levels_so_far)
        draw_row(2, A_NORMAL, "unflagged %s   %.0f %s/s", tally_text(unflagged).text,
                 top->allocations_per_second,
                 top->totals.level == LEVEL_SAMPLE ? "samples" : "allocations");
    draw_ranking(top, draw_tags(top->summary, 4));
    draw_row(LINES - 2, A_NORMAL, "%s", top->message ? top->message : "");
    draw_row(LINES - 1, A_REVERSE, " f flag   d dump   s snapshot   q quit");
    refresh();
}

static void update(struct top *top) {
    g_autoptr(GError) error = NULL;
    bool was_stale = top->stale;
    top->stale = !update_totals(top, &error);
    if (!top->stale && !top->ranking) draw(top);
    top->stale = top->stale || !update_ranking(top, &error);
    if (top->stale || was_stale) set_message(top, top->stale ? error->message : "");
    if (top->stale) top->allocations_per_second = 0;
}

/* A name in the current directory that no file has yet. */
static char *unused_name(pid_t pid, const char *kind, const char *extension) {
    for (unsigned number = 1;; number++) {
        char *name = g_strdup_printf("%s-%d-%u.%s", kind, pid, number, extension);
        if (access(name, F_OK) != 0) return name;
        g_free(name);
    }
}

static char *run_key_action(pid_t pid, int key, GError **error) {
    if (key == 'f') {
        g_auto(Response) response = {0};
        if (!request_send(pid, (struct request){.command = CONTROL_FLAG}, &response, error))
            return NULL;
        return g_strdup_printf("flagged at allocation %" PRIu64, response.reply.result);
    }
    g_autofree char *path =
        key == 'd' ? unused_name(pid, "leaks", "txt") : unused_name(pid, "snapshot", "sumac");
    return key == 'd' ? save_dump(pid, &(struct dump_options){0}, path, error)
                      : save_snapshot(pid, CONTROL_SCAN, path, error);
}

static void handle_key(struct top *top, int key) {
    set_message(top, "working...");
    draw(top);
    g_autoptr(GError) error = NULL;
    g_autofree char *outcome = run_key_action(top->pid, key, &error);
    update(top);
    set_message(top, outcome ? outcome : error->message);
    clearok(stdscr, true); /* advice about symbols may have been printed over the screen */
}

static void event_loop(struct top *top) {
    gint64 due = 0;
    for (int key = ERR; key != 'q' && isatty(STDIN_FILENO); key = getch()) {
        if (key == 'f' || key == 'd' || key == 's') handle_key(top, key);
        if (g_get_monotonic_time() >= due) {
            update(top);
            due = g_get_monotonic_time() + TOTALS_EVERY_US;
        }
        draw(top);
        timeout((int)MAX((due - g_get_monotonic_time()) / 1000 + 1, 1));
    }
}

static int run_screen(struct top *top) {
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        print_message("cannot draw on this terminal. Set TERM, or use 'sumac stats'.");
        return EXIT_FAILURE;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    event_loop(top);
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
    if (error || !update_totals(&top, &error)) return print_error(error);
    top.command = game_command_line(top.pid);
    top.symbols = symbols_new(NULL);
    int status = run_screen(&top);
    if (top.ranking) g_ptr_array_unref(top.ranking);
    snapshot_free(top.summary);
    symbols_free(top.symbols);
    g_free(top.command);
    g_free(top.message);
    return status;
}
