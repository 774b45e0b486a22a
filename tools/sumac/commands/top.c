/* sumac top: a live view of a game's totals, heaps, tags and largest sites. */
#include "commands.h"

#include "client/choice.h"
#include "client/games.h"
#include "client/request.h"
#include "client/save.h"
#include "commands/top_screen.h"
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
    /* Ranking pauses the game as a snapshot does, so the interval is at least this many times the
     * duration of the last ranking. */
    RANK_INTERVAL_FACTOR = 5,
};

static void set_message(struct top *top, const char *message) {
    g_autofree char *one_line = g_strdelimit(g_strdup(message), "\n", ' ');
    g_free(top->message);
    top->message = safe_text(one_line);
}

static void remember(double history[HISTORY_SECONDS], uint64_t bytes) {
    memmove(history, history + 1, (HISTORY_SECONDS - 1) * sizeof *history);
    history[HISTORY_SECONDS - 1] = (double)bytes;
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
    /* If the ranking has more bytes than are live, much has been freed since it was taken. */
    bool is_outdated = top->ranking && reply_counts_every_block(&response.reply) &&
                       top->ranking->in_ram.bytes > response.reply.stats.live_bytes;
    if (is_outdated) top->rank_due = 0;
    if (response.reply.flag != top->totals.flag || response.reply.level != top->totals.level) {
        g_clear_pointer(&top->ranking, ranking_free);
        top->rank_due = 0;
    }
    top->summary = g_steal_pointer(&response.snapshot);
    top->totals = response.reply;
    top->totals_at = now;
    remember(top->in_use, top->totals.stats.in_use_bytes);
    remember(top->resident, top->totals.stats.resident_bytes);
    top->history_count = MIN(top->history_count + 1, HISTORY_SECONDS);
    return true;
}

static bool update_ranking(struct top *top, GError **error) {
    gint64 start = g_get_monotonic_time();
    if (start < top->rank_due || !top->totals.levels_so_far) return true;
    struct ranking *ranking = ranking_take(top->pid, top->symbols, top->ranking, error);
    if (!ranking) return false;
    /* The first ranking also reads the debug information, so its cost is not counted. */
    gint64 cost = top->ranking ? g_get_monotonic_time() - start : 0;
    top->rank_due = start + MAX(RANK_EVERY_US, RANK_INTERVAL_FACTOR * cost);
    if (top->ranking) ranking_free(top->ranking);
    ranking_sort(ranking, top->order);
    top->ranking = ranking;
    return true;
}

static void update(struct top *top) {
    g_autoptr(GError) error = NULL;
    bool was_stale = top->stale;
    top->stale = !update_totals(top, &error);
    if (!top->stale && !top->ranking) top_draw(top);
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
    struct game game = {.pid = pid};
    return key == 'd' ? save_dump(game, &(struct dump_options){0}, path, error)
                      : save_snapshot(game, CONTROL_SCAN, path, error);
}

static void handle_key(struct top *top, int key) {
    set_message(top, "working...");
    top_draw(top);
    g_autoptr(GError) error = NULL;
    g_autofree char *outcome = run_key_action(top->pid, key, &error);
    update(top);
    set_message(top, outcome ? outcome : error->message);
    clearok(stdscr, true); /* advice about symbols may have been printed over the screen */
}

static void move_cursor(struct top *top, int by) {
    const GPtrArray *sites = top->ranking->sites;
    int place = CLAMP((int)top_cursor(top) + by, 0, (int)sites->len - 1);
    g_free(top->chosen);
    top->chosen = g_strdup(((struct top_site *)sites->pdata[place])->name);
}

static void change_view(struct top *top, int key) {
    if (!top->ranking || !top->ranking->sites->len) return;
    if (key == KEY_UP || key == KEY_DOWN) move_cursor(top, key == KEY_UP ? -1 : 1);
    if (key == '\n' || key == KEY_ENTER) {
        move_cursor(top, 0);
        top->shows_stack = !top->shows_stack;
    }
    if (key != 'o') return;
    top->order = (top->order + 1) % TOP_ORDERS;
    ranking_sort(top->ranking, top->order);
    g_clear_pointer(&top->chosen, g_free);
}

static void event_loop(struct top *top) {
    gint64 due = 0;
    for (int key = ERR; key != 'q' && isatty(STDIN_FILENO); key = getch()) {
        if (key == 'f' || key == 'd' || key == 's') handle_key(top, key);
        change_view(top, key);
        if (g_get_monotonic_time() >= due) {
            update(top);
            due = g_get_monotonic_time() + TOTALS_EVERY_US;
        }
        top_draw(top);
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
    parse_arguments(
        &argc, &argv, "[PID]",
        "Shows a game's memory live, with the sites that have taken most since the "
        "flag.\nKeys: f flags, d dumps and s saves a snapshot in this directory; o "
        "changes the order;\nthe arrows choose a site and Enter shows its stack; q quits.",
        NULL);
    struct top top = {.pid = game_from_operands(argc, argv)};
    g_autoptr(GError) error = NULL;
    progress_disable();
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        fail_with(&error, "top needs a terminal. For a script, use 'sumac stats'.");
    if (error || !update_totals(&top, &error)) return print_error(error);
    top.command = game_command_line(top.pid);
    top.symbols = symbols_new(NULL);
    int status = run_screen(&top);
    if (top.ranking) ranking_free(top.ranking);
    g_free(top.chosen);
    snapshot_free(top.summary);
    symbols_free(top.symbols);
    g_free(top.command);
    g_free(top.message);
    return status;
}
