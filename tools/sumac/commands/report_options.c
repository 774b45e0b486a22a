#include "commands/report_options.h"

#include "common/arguments.h"
#include "common/messages.h"

#include <stdlib.h>
#include <unistd.h>

static const struct format formats[] = {
    {"text", "", write_text},
    {"html", ".html .htm", write_html},
    {"csv", ".csv", write_csv},
    {"json", ".json", write_json},
    {"pprof", ".pprof .pb.gz", write_pprof},
    {"dump", ".tsv", NULL},
};

static struct report_options options = {
    .output = "-", .layout.top = -1, .filter = {.until = UINT64_MAX, .max_size = UINT64_MAX}};

/* Arguments as the user typed them, before they are converted. */
static struct {
    char *format, *top, *min_size, *max_size;
    char **modules, **files, **functions;
} raw;

/* The FILENAME types keep an argument as raw bytes in any locale, as names are in a snapshot. */
#define TEXT(name, letter, field, value, help)                                                     \
    { name, letter, 0, G_OPTION_ARG_FILENAME, &(field), help, value }
#define LIST(name, field, value, help)                                                             \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(field), help, value }
#define SWITCH(name, field, help)                                                                  \
    { name, 0, 0, G_OPTION_ARG_NONE, &(field), help, NULL }

static const GOptionEntry entries[] = {
    TEXT("format", 'f', raw.format, "FORMAT", "text, html, csv, json, pprof or dump"),
    TEXT("output", 'o', options.output, "FILE", "Write here; the ending can give the format"),
    TEXT("top", 'n', raw.top, "N", "Show this many groups, or 'all'"),
    SWITCH("stacks", options.layout.stacks, "Show whole stacks in text"),
    SWITCH("by-line", options.by_line, "Merge the groups that come from one line"),
    SWITCH("all", options.all, "Include flagged blocks"),
    TEXT("from", 0, options.from, "FLAG", "Only blocks made after this flag (label or number)"),
    TEXT("to", 0, options.to, "FLAG", "Only blocks made before this flag"),
    LIST("module", raw.modules, "PATTERN", "Only blocks made in this program or library"),
    LIST("file", raw.files, "PATTERN", "Only blocks made in this source file"),
    LIST("function", raw.functions, "PATTERN", "Only blocks made under this function"),
    LIST("tag", options.filter.tags, "TAG", "Only blocks with this tag"),
    TEXT("min-size", 0, raw.min_size, "SIZE", "Only blocks of at least this size, such as 4K"),
    TEXT("max-size", 0, raw.max_size, "SIZE", "Only blocks of at most this size"),
    LIST("skip", options.skip, "PATTERNS", "Look past these functions, files or modules"),
    LIST("suppressions", options.suppressions, "FILE", "Hide the blocks that these rules match"),
    SWITCH("contents", options.needs_contents, "Fail unless the snapshot has previews"),
    SWITCH("no-contents", options.hides_contents, "Leave out the snapshot's previews"),
    SWITCH("ids", options.ids, "Add the column of stable ids to a dump"),
    LIST("debug-dir", options.search.debug_dirs, "DIR", "Also look here for debug files"),
    SWITCH("debuginfod", options.search.debuginfod, "Fetch debug files from DEBUGINFOD_URLS"),
    {0},
};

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

static uint64_t read_size(const char *option, const char *text) {
    static const char units[] = "kmgt";
    g_autoptr(GRegex) form =
        g_regex_new("^ *([0-9]{1,15}(?:\\.[0-9]+)?) *(?:([kmgt])(?:i?b)?|b|bytes?)? *$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(form, text, 0, &match)) {
        g_autofree char *unit = g_match_info_fetch(match, 2);
        long power = unit && *unit ? strchr(units, g_ascii_tolower(*unit)) - units + 1 : 0;
        double bytes = g_ascii_strtod(text, NULL) * (double)(1ULL << 10 * power);
        /* A fraction needs a unit, because in some languages "1.000" means a thousand. */
        if (bytes < 0x1p63 && (power || !strchr(text, '.'))) return (uint64_t)bytes;
    }
    exit(usage_error("%s takes a size such as 512, 4K or 1.5MB, and not '%s'", option, text));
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

/* Returns a message if the options contradict each other, or NULL. */
static const char *find_conflict(void) {
    if (!options.snapshots[0]) return "name a snapshot; 'sumac snapshot FILE' takes one";
    if (!options.format->write && options.snapshots[1]) return "a dump is of one snapshot";
    if (options.filter.min_size > options.filter.max_size)
        return "--min-size is more than --max-size";
    if (options.all && options.from) return "give --all or --from, not both";
    if (options.needs_contents && options.hides_contents)
        return "give --contents or --no-contents, not both";
    if (options.format->write == write_pprof && !strcmp(options.output, "-") &&
        isatty(STDOUT_FILENO))
        return "a profile is not text; give --output FILE";
    return NULL;
}

const struct report_options *report_options_parse(int argc, char **argv) {
    parse_arguments(&argc, &argv, "SNAPSHOT...",
                    "Groups live blocks by call stack, and lists the likeliest leaks first.\n"
                    "Give one snapshot for the blocks made since its flag, or one from after each "
                    "of several\nlevel cycles to see what grows every time.",
                    entries);
    options.snapshots = argv + 1;
    options.format = choose_format(raw.format, options.output);
    if (raw.top) options.layout.top = read_top(raw.top);
    read_filter(&options.filter);
    const char *conflict = find_conflict();
    if (conflict) exit(usage_error("%s", conflict));
    return &options;
}
