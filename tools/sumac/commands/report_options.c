#include "commands/report_options.h"

#include "common/arguments.h"
#include "common/messages.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const struct format formats[] = {
    {"text", "", write_text, write_view_text, write_owners_text},
    {"html", ".html .htm", write_html, NULL, NULL},
    {"csv", ".csv", write_csv, write_view_csv, write_owners_csv},
    {"json", ".json", write_json, write_view_json, write_owners_json},
    {"pprof", ".pprof .pb.gz", write_pprof, NULL, NULL},
    {"dump", ".tsv", NULL, NULL, NULL},
};

static const struct {
    const char *name;
    view_maker *make;
} views[] = {{"leaks", NULL},
             {"owners", NULL},
             {"classes", view_classes},
             {"churn", view_churn},
             {"peak", view_peak},
             {"timeline", view_timeline},
             {"resident", view_resident},
             {"gpu", view_gpu}};

#define VIEW_NAMES "leaks, owners, classes, churn, peak, timeline, resident or gpu"

static struct report_options options = {.output = "-",
                                        .fail_over = INFINITY,
                                        .layout.top = -1,
                                        .filter = {.until = UINT64_MAX, .max_size = UINT64_MAX}};

/* Arguments as the user typed them, before they are converted. */
static struct {
    char *format, *view, *fail_over, *top, *min_size, *max_size, *depth, *at;
    char **modules, **files, **functions;
} raw;

/* The FILENAME types keep an argument as raw bytes in any locale, as names are in a snapshot. */
#define TEXT(name, letter, field, value, help)                                                     \
    { name, letter, 0, G_OPTION_ARG_FILENAME, &(field), help, value }
#define LIST(name, field, value, help)                                                             \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(field), help, value }
#define SWITCH(name, field, help)                                                                  \
    { name, 0, 0, G_OPTION_ARG_NONE, &(field), help, NULL }

/* The flags that both commands take. */
#define COMMON_ENTRIES                                                                             \
    TEXT("output", 'o', options.output, "FILE",                                                    \
         "Write to FILE; its extension can set the format"),                                       \
        TEXT("top", 'n', raw.top, "N", "Show this many groups, or 'all'"),                         \
        SWITCH("stacks", options.layout.stacks, "Show whole stacks in text"),                      \
        LIST("module", raw.modules, "PATTERN", "Only blocks made in this program or library"),     \
        LIST("file", raw.files, "PATTERN", "Only blocks made in this source file"),                \
        LIST("function", raw.functions, "PATTERN", "Only blocks made under this function"),        \
        LIST("tag", options.filter.tags, "TAG", "Only blocks with this tag"),                      \
        LIST("heap", options.filter.heaps, "NAME", "Only blocks in the heaps of this name"),       \
        LIST("skip", options.skip, "PATTERNS", "Look past these functions, files or modules"),     \
        SWITCH("no-auto-skip", options.no_auto_skip,                                               \
               "Do not detect and look past allocation wrappers"),                                 \
        LIST("suppressions", options.suppressions, "FILE",                                         \
             "Hide the blocks that these rules match"),                                            \
        LIST("debug-dir", options.search.debug_dirs, "DIR", "Also look here for debug files"),     \
        SWITCH("debuginfod", options.search.debuginfod, "Fetch debug files from DEBUGINFOD_URLS")

static const GOptionEntry report_entries[] = {
    TEXT("view", 0, raw.view, "VIEW", VIEW_NAMES),
    TEXT("format", 'f', raw.format, "FORMAT", "text, html, csv, json, pprof or dump"),
    COMMON_ENTRIES,
    TEXT("focus", 0, options.layout.focus, "NAME", "Only the owners whose names contain NAME"),
    TEXT("depth", 0, raw.depth, "N", "Show this many levels of the owners"),
    TEXT("at", 0, raw.at, "ADDRESS", "Show the owners of the block at this address"),
    SWITCH("holders", options.lists_holders, "List each leak's other holders"),
    SWITCH("by-line", options.by_line, "Merge all the groups that come from one line"),
    SWITCH("by-stack", options.by_stack, "Keep a group for each call stack"),
    SWITCH("all", options.layout.whole_run, "Include flagged blocks, and churn before the flag"),
    TEXT("from", 0, options.from, "FLAG", "Only what was made after this flag (label or number)"),
    TEXT("to", 0, options.to, "FLAG", "Only what was made before this flag"),
    TEXT("min-size", 0, raw.min_size, "SIZE", "Only blocks of at least this size, such as 4K"),
    TEXT("max-size", 0, raw.max_size, "SIZE", "Only blocks of at most this size"),
    SWITCH("contents", options.needs_contents, "Fail unless the snapshot has previews"),
    SWITCH("no-contents", options.hides_contents, "Leave out the snapshot's previews"),
    SWITCH("no-fold", options.no_fold, "List what a leaked object owns as rows of their own"),
    SWITCH("ids", options.columns.ids, "Add the column of stable ids to a dump"),
    SWITCH("functions", options.columns.functions, "Add functions and classes to a dump"),
    SWITCH("auto-skip", options.auto_skip, "Look past allocation wrappers in a dump too"),
    {0},
};

static const GOptionEntry compare_entries[] = {
    TEXT("fail-over", 0, raw.fail_over, "SIZE",
         "Exit with 1 if memory grew by more than SIZE, or if the snapshots cannot tell"),
    TEXT("format", 'f', raw.format, "FORMAT", "text, csv or json"),
    COMMON_ENTRIES,
    {0},
};

static void choose_view(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (g_ascii_strcasecmp(name, views[i].name) != 0) continue;
        options.layout.view = views[i].name;
        options.make_view = views[i].make;
        options.shows_owners = !strcmp(views[i].name, "owners");
        return;
    }
    exit(usage_error("there is no view '%s'; use " VIEW_NAMES, name));
}

static bool implies(const char *output, const struct format *format) {
    g_autofree char *lower = g_ascii_strdown(output, -1);
    g_auto(GStrv) endings = g_strsplit(format->endings, " ", -1);
    for (char **ending = endings; *ending; ending++)
        if (g_str_has_suffix(lower, *ending)) return true;
    return false;
}

static const struct format *choose_format(const char *name, const char *output) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? !g_ascii_strcasecmp(name, formats[i].name) : implies(output, &formats[i]))
            return &formats[i];
    if (!name) return &formats[0];
    exit(usage_error("there is no format '%s'; use text, html, csv, json, pprof or dump", name));
}

static int read_top(const char *text) {
    guint64 count = 0;
    if (!strcmp(text, "all") || g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &count, NULL))
        return (int)count;
    exit(usage_error("--top takes a number from 1, or 'all', and not '%s'", text));
}

static int read_depth(const char *text) {
    guint64 depth = 0;
    if (g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &depth, NULL)) return (int)depth;
    exit(usage_error("--depth takes a number from 1, and not '%s'", text));
}

static uint64_t read_address(const char *text) {
    guint64 address = 0;
    bool is_hex = !g_ascii_strncasecmp(text, "0x", 2);
    if (g_ascii_string_to_unsigned(text + 2 * is_hex, is_hex ? 16 : 10, 0, G_MAXUINT64, &address,
                                   NULL))
        return address;
    exit(usage_error("--at takes an address such as 0x7f3a40, and not '%s'", text));
}

static GPtrArray *read_patterns(enum pattern_kind kind, char **texts) {
    if (!texts) return NULL;
    GPtrArray *patterns = g_ptr_array_new();
    for (; *texts; texts++) {
        g_autofree char *valid = g_utf8_make_valid(*texts, -1);
        g_ptr_array_add(patterns, pattern_new(kind, valid));
    }
    return patterns;
}

static void read_filter(struct filter *filter) {
    if (raw.min_size) filter->min_size = read_size("--min-size", raw.min_size);
    if (raw.max_size) filter->max_size = read_size("--max-size", raw.max_size);
    filter->modules = read_patterns(PATTERN_MODULE, raw.modules);
    filter->files = read_patterns(PATTERN_FILE, raw.files);
    filter->functions = read_patterns(PATTERN_FUNCTION, raw.functions);
}

static const char *find_conflict_of_graph(void) {
    bool is_page = options.format->write == write_html;
    if (!is_page && !options.format->write_view)
        return "the views owners and classes are written as text, html, csv or json";
    if (options.from || options.to || raw.modules || raw.files || raw.functions ||
        options.suppressions)
        return "the views owners and classes count untracked blocks too, which have no site or "
               "age; of the filters they take --tag, --heap, --min-size and --max-size";
    if (is_page && options.layout.focus) return "the page has a search, and takes no --focus";
    if (options.has_address && (is_page || options.snapshots[1]))
        return "--at takes one snapshot, and is written as text, csv or json";
    if (options.has_address && (raw.depth || options.layout.focus))
        return "--at shows one chain, and takes no --depth or --focus";
    return NULL;
}

/* Returns a message if the options contradict each other, or NULL. */
static const char *find_conflict(void) {
    if (!options.snapshots[0]) return "name a snapshot; 'sumac snapshot FILE' takes one";
    if (!options.format->write && options.snapshots[1]) return "a dump is of one snapshot";
    if (options.filter.min_size > options.filter.max_size)
        return "--min-size is more than --max-size";
    if (options.layout.whole_run && options.from) return "give --all or --from, not both";
    if (options.needs_contents && options.hides_contents)
        return "give --contents or --no-contents, not both";
    if (options.by_line && options.by_stack) return "give --by-line or --by-stack, not both";
    if (options.auto_skip && options.no_auto_skip)
        return "give --auto-skip or --no-auto-skip, not both";
    if (!options.shows_owners && (raw.at || raw.depth || options.layout.focus))
        return "only the view owners takes --at, --depth and --focus";
    if (options.shows_owners || options.make_view == view_classes) return find_conflict_of_graph();
    if (options.make_view == view_gpu)
        return !options.format->write_view ? "the view gpu is written as text, csv or json"
               : options.filter.heaps      ? "GPU objects are in no heap, so --heap does not apply"
                                           : NULL;
    if (options.make_view && !options.format->write) return "a dump is of the view leaks";
    if (options.make_view && (raw.min_size || raw.max_size))
        return "only the views leaks, gpu, owners and classes have the sizes of blocks";
    if (options.make_view && options.filter.heaps)
        return "only the views leaks, owners and classes know the heaps of blocks";
    if (options.make_view && options.make_view != view_timeline &&
        options.make_view != view_churn && (options.from || options.to))
        return "only the views leaks, churn and timeline take --from and --to";
    if (options.make_view == view_resident &&
        (raw.modules || raw.files || raw.functions || options.filter.tags))
        return "the view resident is of the whole process, and takes no filter";
    if (options.format->write == write_pprof && !strcmp(options.output, "-") &&
        isatty(STDOUT_FILENO))
        return "a profile is not text; give --output FILE";
    return NULL;
}

static const struct report_options *convert(char **snapshots) {
    options.snapshots = snapshots;
    options.format = choose_format(raw.format, options.output);
    choose_view(raw.view ?: raw.at || raw.depth || options.layout.focus ? "owners" : "leaks");
    if (raw.depth) options.layout.depth = read_depth(raw.depth);
    options.has_address = raw.at != NULL;
    if (raw.at) options.address = read_address(raw.at);
    if (raw.top) options.layout.top = read_top(raw.top);
    if (raw.fail_over) options.fail_over = (double)read_size("--fail-over", raw.fail_over);
    read_filter(&options.filter);
    const char *conflict = find_conflict();
    if (conflict) exit(usage_error("%s", conflict));
    return &options;
}

const struct report_options *report_options_parse(int argc, char **argv) {
    parse_arguments(&argc, &argv, "SNAPSHOT... | DIRECTORY | CORE",
                    "Groups live blocks by source line, and lists the likeliest leaks first.\n"
                    "Give one snapshot for the blocks made since its flag, or one from after each "
                    "of several\nlevel cycles to see what grows every time. The other views show "
                    "what allocates in\neach frame, what made the peak, when memory jumped, and "
                    "where RSS has gone.\nThe views owners and classes show what keeps memory "
                    "alive, in any snapshot or core\nfile. They need no tracking.",
                    report_entries);
    return convert(argv + 1);
}

bool report_options_suit_untracked(const char *path, GError **error) {
    if (options.make_view || options.shows_owners) return true;
    if (!raw.view && options.format->write && options.format->write != write_pprof) {
        choose_view("owners");
        const char *conflict = find_conflict();
        return !conflict ||
               fail_with(error, "%s is of a game that was never tracked, and %s", path, conflict);
    }
    return fail_with(error,
                     "%s is of a game that was never tracked, so it has no sites to list. Use "
                     "--view owners, or start tracking with 'sumac flag' or 'sumac run --track'",
                     path);
}

const struct report_options *compare_options_parse(int argc, char **argv) {
    parse_arguments(
        &argc, &argv, "OLD NEW",
        "Shows which leaks have gone from one run to another, and the functions whose live "
        "bytes,\npeak and churn have grown or shrunk. The runs may be of different builds. Each is "
        "a\nsnapshot, or a directory of them, as 'sumac hunt' leaves.",
        compare_entries);
    if (argc != 3)
        exit(usage_error("name two snapshots or directories: the old one, and then the new"));
    if (!choose_format(raw.format, options.output)->write_view)
        exit(usage_error("a comparison is written as text, csv or json"));
    return convert(argv + 1);
}
