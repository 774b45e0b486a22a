#include "config/table.h"

#include "config/selector.h"

#include <limits.h>

#define FIELD(field) offsetof(struct options, field)

static bool is_break_selector(const char *text) {
    return break_selector_parse(text, &(struct break_selector){0});
}

static bool is_guard_selector(const char *text) {
    return guard_selector_parse(text, &(struct guard_selector){0});
}

const struct option option_table[] = {
    {"min_page_size", OPTION_SIZE, FIELD(min_page_size), "8M",
     .help = "the least that is mapped at a time", .least = 8 * MB, .most = 1024 * MB,
     .life = OPTION_OF_HEAP},
    {"purge_delay", OPTION_DURATION, FIELD(purge_delay), "1s",
     .help = "how long free memory is kept before it goes back to the kernel",
     .life = OPTION_OF_HEAP},
    {"huge_pages", OPTION_CHOICE, FIELD(huge_pages), "auto",
     .help = "transparent huge pages; auto uses them for memory that the game fills",
     .form = "auto|off|on", .life = OPTION_OF_HEAP},
    {"background", OPTION_SWITCH, FIELD(background), "on",
     .help = "once the game has threads, prefault and purge on a thread of Sumac's own",
     .life = OPTION_OF_HEAP},
    {"reserve", OPTION_SIZE, FIELD(reserve), "0", .help = "memory to fault in at start-up and keep",
     .life = OPTION_OF_HEAP},
    {"limit", OPTION_SIZE, FIELD(limit), "0",
     .help = "allocation fails once the heap holds this much; 0 for no limit",
     .life = OPTION_OF_HEAP},

    {"track", OPTION_CHOICE, FIELD(track), "off",
     .help = "record the stacks of some blocks, of all, or of all with every check; on is full",
     .form = "off|sample|leaks|full"},
    {"sample_interval", OPTION_SIZE, FIELD(sample_interval), "512K",
     .help = "the mean of the bytes allocated between samples", .least = 1, .most = 1024 * MB,
     .life = OPTION_UNTIL_TRACKING},
    {"sample_guards", OPTION_NUMBER, FIELD(sample_guards), "0",
     .help = "how many live sampled blocks may have a guard page", .most = 4096,
     .life = OPTION_UNTIL_TRACKING},
    {"depot_size", OPTION_SIZE, FIELD(depot_size), "128M",
     .help = "memory for call stacks; near it, new ones keep only their innermost frames",
     .least = 1 * MB, .most = 2047 * MB, .life = OPTION_UNTIL_TRACKING},
    {"track_children", OPTION_SWITCH, FIELD(track_children), "on",
     .help = "also track the programs that this one starts", .life = OPTION_OF_PROCESS},
    {"control", OPTION_CHOICE, FIELD(control), "auto",
     .help = "answer the sumac command; auto does with track, or under sumac run with threads",
     .form = "auto|off|on", .life = OPTION_OF_PROCESS},
    {"control_forks", OPTION_SWITCH, FIELD(control_forks), "off",
     .help = "forked children answer the sumac command too", .life = OPTION_OF_PROCESS},
    {"dump_at_exit", OPTION_TEXT, FIELD(dump_at_exit), "",
     .help = "dump the unflagged blocks here at exit; %p is the pid", .form = "a file name",
     .needs = OPTION_TRACK_SAMPLE},
    {"snapshot_at_exit", OPTION_TEXT, FIELD(snapshot_at_exit), "",
     .help = "save a snapshot here at exit; %p is the pid", .form = "a file name"},
    {"snapshot_at_crash", OPTION_TEXT, FIELD(snapshot_at_crash), "",
     .help = "explain a fatal signal, and save a snapshot here; %p is the pid",
     .form = "a file name"},
    {"snapshot_at_oom", OPTION_TEXT, FIELD(snapshot_at_oom), "",
     .help = "save a snapshot here when an allocation fails; %p is the pid", .form = "a file name"},
    {"snapshot_every", OPTION_DURATION, FIELD(snapshot_every), "never",
     .help = "save a snapshot in snapshot_dir this often; 16 are kept, spread over the run",
     .least = 1000},
    {"snapshot_at_rss", OPTION_SIZE, FIELD(snapshot_at_rss), "0",
     .help = "save one there at this resident size, and at each further quarter; 0 for never"},
    {"snapshot_dir", OPTION_TEXT, FIELD(snapshot_dir), "sumac-snapshots",
     .help = "where those go; it is made if it is missing", .form = "a directory"},
    {"crash_timeout", OPTION_DURATION, FIELD(crash_timeout), "1min",
     .help = "the longest that a crash, a failed allocation or SIGTERM may hold the game up"},
    {"leak_exit_code", OPTION_NUMBER, FIELD(leak_exit_code), "0",
     .help = "the exit status if unflagged blocks remain; 0 leaves it alone", .most = 255,
     .needs = OPTION_TRACK_SAMPLE},
    {"leak_check", OPTION_CHOICE, FIELD(leak_check), "unflagged",
     .help = "which blocks leak_exit_code and dump_at_exit take for leaks",
     .form = "unflagged|lost"},
    {"suppressions", OPTION_TEXT, FIELD(suppressions), "",
     .help = "rules for blocks to leave out of dumps", .form = "a file name"},
    {"skip", OPTION_TEXT, FIELD(skip), "",
     .help = "the game's own allocation wrappers, which are never a block's site",
     .form = "functions, files or modules, separated by ';'"},
    {"break", OPTION_TEXT, FIELD(break_at), "", .help = "the allocation to stop at",
     .form = BREAK_SELECTOR_FORM, .accepts = is_break_selector, .needs = OPTION_TRACK_LEAKS},
    {"break_size", OPTION_SIZE, FIELD(break_size), "0",
     .help = "warn if the allocation stopped at is not of this size"},
    {"break_wait", OPTION_SWITCH, FIELD(break_wait), "off",
     .help = "at a break with no debugger, wait for one to attach"},
    {"on_error", OPTION_CHOICE, FIELD(on_error), "abort", .help = "what follows a heap error",
     .form = "abort|log|trap"},
    {"free_stacks", OPTION_CHOICE, FIELD(free_stacks), "auto",
     .help = "which frees record their whole stack; with auto, a call's first 256 do",
     .form = "auto|all"},
    {"fill", OPTION_SWITCH, FIELD(fill), "on", .help = "fill new and freed blocks with patterns",
     .life = OPTION_UNTIL_TRACKING},
    {"fill_limit", OPTION_SIZE, FIELD(fill_limit), "64K",
     .help = "how much of a large block is filled, from its start", .life = OPTION_UNTIL_TRACKING},
    {"quarantine", OPTION_SIZE, FIELD(quarantine), "8M",
     .help = "freed memory held back to catch writes after free"},
    {"guard_pages", OPTION_TEXT, FIELD(guard_pages), "",
     .help = "blocks to follow with an inaccessible guard page",
     .form = "all, a size, sizes such as 16-4K or 1M-, or a STACK", .accepts = is_guard_selector,
     .needs = OPTION_TRACK_FULL},
    {"guard_align", OPTION_CHOICE, FIELD(guard_align), "16",
     .help = "the alignment of those blocks; at 1 the first byte past the end faults",
     .form = "1|2|4|8|16"},
    {"event_log", OPTION_TEXT, FIELD(event_log), "",
     .help = "log every allocation and free here; %p is the pid", .form = "a file name",
     .life = OPTION_UNTIL_TRACKING, .needs = OPTION_TRACK_SAMPLE},
    {"first_pid", OPTION_NUMBER, FIELD(first_pid), "0",
     .help = "set by Sumac for the programs that a tracked one starts: the pid of the first",
     .most = INT_MAX, .life = OPTION_OF_PROCESS},
};

_Static_assert(COUNT_OF(option_table) <= 64, "a set of options is one word");
const size_t option_count = COUNT_OF(option_table);

void options_add_help(struct text *help) {
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        text_add(help, "  %-17s %s\n  %-17s (", option->name, option->help, "");
        option_add_form(help, option);
        if (*option->initial) text_add(help, "; default %s", option->initial);
        text_add(help, ")\n");
    }
}
