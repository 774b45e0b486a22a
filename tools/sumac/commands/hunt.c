/* sumac hunt: takes a snapshot each time the user marks a cycle, and shows the report so far. */
#include "commands.h"

#include "client/choice.h"
#include "client/games.h"
#include "commands/report_input.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/progress.h"
#include "common/text.h"
#include "format/control.h"
#include "hunt/input.h"
#include "hunt/marks.h"
#include "hunt/replay.h"
#include "hunt/target.h"
#include "hunt/verdict.h"
#include "launch/preload.h"
#include "launch/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* More rows would push the first one off a small terminal. */
enum { ROWS_SHOWN = 3 };

struct hunt {
    char *output;
    enum level level;
    struct probes probes;
    gboolean contents;
    struct replay replay;
    struct report_options report;

    struct target target;
    struct marks marks;
    struct input input;
    struct report_input *ranking; /* the analysis of the marks so far; NULL before the first */
};

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

/* Sets the command to start, or else the pid. Exits if the arguments are invalid. */
static void read_operands(struct hunt *hunt, int argc, char **argv) {
    bool has_separator = argc > 1 && !strcmp(argv[1], "--");
    if (has_separator && argc == 2) exit(usage_error("the program to run is missing"));
    if (argc > 1 && !is_number(argv[1])) {
        hunt->replay.command = g_strdupv(argv + 1 + has_separator);
        return;
    }
    if (hunt->probes.gpu || hunt->probes.lua || hunt->replay.settings)
        exit(usage_error("--gpu, --lua and --set are for a game that the hunt starts; name it "
                         "after --"));
    hunt->target.pid = game_from_operands(argc, argv);
    hunt->replay = replay_of_process(hunt->target.pid);
}

static void parse_hunt(struct hunt *hunt, int argc, char **argv) {
    g_autofree char *level = NULL;
    /* Start from the defaults of an HTML report. rank() supplies the real snapshots. */
    hunt->report = *report_options_parse(3, (char *[]){argv[0], "--format=html", ".", NULL});
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &hunt->output,
         "Keep the snapshots and the report here, and not in sumac-hunt-N", "DIR"},
        {"track", 't', 0, G_OPTION_ARG_FILENAME, &level,
         "leaks, which is the default, or full to check for heap errors too", "LEVEL"},
        {"gpu", 0, 0, G_OPTION_ARG_NONE, &hunt->probes.gpu, "As for 'sumac run'", NULL},
        {"lua", 0, 0, G_OPTION_ARG_NONE, &hunt->probes.lua, "As for 'sumac run'", NULL},
        {"set", 's', 0, G_OPTION_ARG_FILENAME_ARRAY, &hunt->replay.settings, "As for 'sumac run'",
         "KEY=VALUE"},
        {"contents", 0, 0, G_OPTION_ARG_NONE, &hunt->contents, "As for 'sumac snapshot'", NULL},
        {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &hunt->report.skip, "As for 'sumac report'",
         "PATTERNS"},
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &hunt->report.suppressions,
         "As for 'sumac report'", "FILE"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &hunt->report.search.debug_dirs,
         "As for 'sumac report'", "DIR"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[PID | -- PROGRAM [ARGUMENT]...]");
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(
        context, "Guides a leak hunt. Press Enter each time the game is back at the same place, "
                 "such as its\nmenu. A row that grew in each of the last 3 cycles is a leak. "
                 "Ctrl-D ends the hunt.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_strict_posix(context, true);
    g_autofree char **words = g_memdup2(argv, ((gsize)argc + 1) * sizeof *argv);
    int word_count = argc;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        exit(usage_error("%s", error->message));
    for (int i = 1; i <= word_count - argc; i++) refuse_value_of_switch(words[i], entries);
    hunt->level = level ? level_named(level) : LEVEL_LEAKS;
    if (hunt->level != LEVEL_LEAKS && hunt->level != LEVEL_FULL)
        exit(usage_error("a hunt needs every block, so --track takes leaks or full, and not '%s'",
                         level));
    /* GLib drops a "--" unless an operand after it starts with a dash. read_operands needs to see
     * it in both cases. */
    if (!strcmp(words[word_count - argc], "--")) argc++;
    read_operands(hunt, argc, words + word_count - argc);
}

/* Checks --skip and --suppressions now. Otherwise a mistake would show only after the user had
 * played a level. */
static bool check_report_options(const struct report_options *options, GError **error) {
    struct symbols *symbols = symbols_from_arguments(&options->search, options->skip, error);
    if (!symbols) return false;
    symbols_free(symbols);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    for (char **path = options->suppressions; path && *path; path++)
        if (!suppressions_read(suppressions, *path, error)) return false;
    return true;
}

/* Starts the game through `sumac run`. Returns 0 or an exit status. A crash leaves crash-PID.snap
 * in the hunt's directory, which does not count as a mark. */
static int launch(struct hunt *hunt, int *to_game) {
    g_autofree char *track = g_strconcat("--track=", level_name(hunt->level), NULL);
    g_autofree char *directory = g_canonicalize_filename(hunt->marks.directory, NULL);
    g_autofree char *at_crash = setting_for_output("snapshot_at_crash", directory, "crash-%p.snap");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "run", track, "--set", at_crash, NULL);
    if (hunt->probes.gpu) g_strv_builder_add(builder, "--gpu");
    if (hunt->probes.lua) g_strv_builder_add(builder, "--lua");
    for (char **setting = hunt->replay.settings; setting && *setting; setting++)
        g_strv_builder_add_many(builder, "--set", *setting, NULL);
    g_strv_builder_add(builder, "--");
    g_strv_builder_addv(builder, (const char **)hunt->replay.command);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return target_start(&hunt->target, run_command, words, to_game);
}

static void ranking_drop(struct hunt *hunt) {
    if (!hunt->ranking) return;
    analysis_clear(&hunt->ranking->analysis);
    report_input_clear(hunt->ranking);
    g_clear_pointer(&hunt->ranking, g_free);
}

static bool rank(struct hunt *hunt, GError **error) {
    ranking_drop(hunt);
    const GPtrArray *paths = hunt->marks.paths;
    g_autofree char **snapshots = g_new0(char *, paths->len + 1);
    memcpy(snapshots, paths->pdata, paths->len * sizeof *snapshots);
    struct report_options options = hunt->report;
    options.snapshots = snapshots;
    g_autofree struct report_input *ranking = g_new0(struct report_input, 1);
    if (!report_input_open(ranking, &options, true, error)) {
        report_input_clear(ranking);
        return false;
    }
    ranking->analysis.scope = "allocated since tracking began";
    analysis_run(&ranking->analysis);
    progress_clear();
    hunt->ranking = g_steal_pointer(&ranking);
    return true;
}

static void print_verdict(const struct hunt *hunt) {
    g_autofree char *verdict = verdict_text(&hunt->ranking->analysis);
    puts(verdict);
}

/* The first row is always shown. Later rows that have neither grown nor lost a block would only
 * distract. */
static int rows_to_show(const struct analysis *analysis) {
    guint count = 1;
    for (; count < MIN(analysis->ranked->len, ROWS_SHOWN); count++) {
        const struct group *row = analysis->ranked->pdata[count], *whole = group_whole(row);
        if (group_is_apart(analysis, row) || !(whole->lost.blocks || whole->trend <= TREND_VARYING))
            break;
    }
    return (int)count;
}

static void show_mark(const struct hunt *hunt) {
    const struct analysis *analysis = &hunt->ranking->analysis;
    if (!analysis_cycles(analysis)) {
        g_autofree char *command = game_command_line(hunt->target.pid);
        printf("Marked the start, in process %d: %s\n", hunt->target.pid, command);
        return;
    }
    printf("After cycle %u:\n", analysis_cycles(analysis));
    write_text(analysis, &(struct layout){.top = rows_to_show(analysis)}, stdout);
    putchar('\n');
    print_verdict(hunt);
}

static void mark(struct hunt *hunt) {
    g_autoptr(GError) error = NULL;
    uint32_t flags = CONTROL_SCAN | (hunt->contents ? CONTROL_CONTENTS : 0);
    if (!target_choose(&hunt->target, &error) ||
        !target_track(&hunt->target, LEVEL_LEAKS, &error) ||
        !marks_add(&hunt->marks, hunt->target.pid, flags, &error))
        print_message("not marked: %s", error->message);
    else if (rank(hunt, &error))
        show_mark(hunt);
    else
        print_error(error);
}

/* Scripts that drive a hunt wait for a line that starts with "> ". */
static void prompt(const struct hunt *hunt) {
    if (hunt->marks.paths->len)
        puts("> Play a cycle, come back to the same place, and press Enter. Ctrl-D ends the hunt.");
    else
        puts("> Go to a place that you can come back to, such as the menu, and press Enter here.");
}

/* Takes marks until the user ends the hunt or the game ends. If piped input ends before any mark,
 * as /dev/null does, the hunt continues and waits for SIGUSR1. */
static void follow(struct hunt *hunt) {
    prompt(hunt);
    bool was_asked = false;
    while (target_is_running(&hunt->target)) {
        enum input_event event = input_next(&hunt->input);
        if (event == INPUT_STOP) return;
        if (event == INPUT_ENDED && (was_asked || isatty(STDIN_FILENO))) return;
        if (event == INPUT_ENDED)
            printf("There is no input to press Enter in. To mark, run: kill -USR1 %d\n", getpid());
        if (event != INPUT_MARK) continue;
        was_asked = true;
        mark(hunt);
        input_drop_early_marks(&hunt->input);
        prompt(hunt);
    }
    g_autofree char *end = target_describe_end(&hunt->target);
    printf("\n%s", end);
}

static bool write_page(const struct hunt *hunt, const char *path, GError **error) {
    g_autoptr(Output) output = output_open(path, error);
    if (!output) return false;
    write_html(&hunt->ranking->analysis, &hunt->report.layout, output_stream(output));
    return output_commit(output, error);
}

/* Writes the report from the marks, however the hunt ended. Returns the exit status, which is 0 if
 * the report was written, whatever the verdict. */
static int conclude(struct hunt *hunt) {
    putchar('\n');
    if (!hunt->marks.paths->len) {
        print_message("nothing was marked, so there is no report");
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *page = g_build_filename(hunt->marks.directory, "report.html", NULL);
    g_autofree char *page_word = shell_word(page), *directory = shell_word(hunt->marks.directory);
    if (!hunt->ranking && !rank(hunt, &error)) return print_error(error);
    if (write_page(hunt, page, &error))
        printf("The report is %s. For every row as text: sumac report --top all %s\n", page_word,
               directory);
    else
        print_message("%s\nThe snapshots are kept: sumac report -o %s %s", error->message,
                      page_word, directory);
    print_verdict(hunt);
    const struct group *row = verdict_suspect(&hunt->ranking->analysis);
    if (row)
        replay_print_breaks(&hunt->replay, &hunt->ranking->analysis, row,
                            target_is_running(&hunt->target) ? hunt->target.pid : 0);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Waits for a game that the hunt started, so that it is neither killed nor left in the background.
 * Signals that were sent to the hunt are passed on to the game. */
static void await_game(struct hunt *hunt) {
    enum { PAUSE_US = 50000, PAUSES_BEFORE_SAYING = 20 };
    input_close(&hunt->input);
    for (unsigned pauses = 0; hunt->target.child && target_is_running(&hunt->target); pauses++) {
        int number = input_take_sent_signal();
        if (number) target_signal(&hunt->target, number);
        if (pauses == PAUSES_BEFORE_SAYING) puts("The hunt is over. Waiting for the game to end.");
        g_usleep(PAUSE_US);
    }
}

static int run_hunt(struct hunt *hunt) {
    g_autoptr(GError) error = NULL;
    if (!marks_open(&hunt->marks, hunt->output, &error) ||
        !check_report_options(&hunt->report, &error) ||
        (hunt->target.pid && !target_track(&hunt->target, hunt->level, &error)))
        return print_error(error);
    int to_game = -1, status = hunt->target.pid ? 0 : launch(hunt, &to_game);
    if (status) return status;
    input_open(&hunt->input, to_game);
    follow(hunt);
    status = conclude(hunt);
    ranking_drop(hunt);
    await_game(hunt);
    g_string_free(hunt->input.unread, true);
    return status;
}

int hunt_command(int argc, char **argv) {
    static struct hunt hunt = {.target.status = -1};
    setvbuf(stdout, NULL, _IOLBF, 0); /* a script that drives the hunt waits for each prompt */
    parse_hunt(&hunt, argc, argv);
    int status = run_hunt(&hunt);
    marks_close(&hunt.marks);
    replay_clear(&hunt.replay);
    return status;
}
