/* The options. They are loaded before the first allocation, and no lock guards them. The table in
 * table.c drives parsing, validation and help, and says which options may change later (see
 * change.h). The atomic fields are among those, and each is independent of the others. */
#pragma once

#include "base/base.h"

#define OPTION_NEVER UINT64_MAX
enum { OPTION_TEXT_MAX = 1024 };

enum huge_pages { HUGE_PAGES_AUTO, HUGE_PAGES_OFF, HUGE_PAGES_ON };
enum { OPTION_TRACK_SAMPLE = 1, OPTION_TRACK_LEAKS, OPTION_TRACK_FULL }; /* as in enum level */
enum control { CONTROL_AUTO, CONTROL_OFF, CONTROL_ON };
enum free_stacks { FREE_STACKS_AUTO, FREE_STACKS_ALL };
enum leak_check { LEAK_CHECK_UNFLAGGED, LEAK_CHECK_LOST };
enum on_error { ON_ERROR_ABORT, ON_ERROR_LOG, ON_ERROR_TRAP };

/* Each field is the option of that name; the table says what it means. */
struct options {
    size_t min_page_size;
    uint64_t purge_delay; /* milliseconds, or OPTION_NEVER */
    int huge_pages;       /* enum huge_pages */
    bool background;
    size_t reserve;
    size_t limit; /* 0: none */

    int track; /* the level at start-up: enum level, of format/level.h */
    size_t sample_interval;
    int sample_guards;
    size_t depot_size;
    bool track_children;
    int control; /* enum control */
    bool control_forks;
    _Atomic int leak_exit_code; /* 0: leave the exit status alone */
    _Atomic int leak_check;     /* enum leak_check */
    _Atomic int on_error;       /* enum on_error */
    _Atomic int free_stacks;    /* enum free_stacks */
    bool fill;
    size_t fill_limit;
    _Atomic int guard_align; /* the alignment's base-2 logarithm */
    int first_pid;
    _Atomic size_t quarantine;
    _Atomic size_t break_size; /* 0: any */
    _Atomic bool break_wait;
    _Atomic uint64_t crash_timeout;  /* milliseconds, or OPTION_NEVER */
    _Atomic uint64_t snapshot_every; /* milliseconds, or OPTION_NEVER */
    _Atomic size_t snapshot_at_rss;  /* 0: never */

    /* Empty when not set. */
    char break_at[OPTION_TEXT_MAX];
    char guard_pages[OPTION_TEXT_MAX];
    char dump_at_exit[OPTION_TEXT_MAX];
    char snapshot_at_exit[OPTION_TEXT_MAX];
    char snapshot_at_crash[OPTION_TEXT_MAX];
    char snapshot_at_oom[OPTION_TEXT_MAX];
    char snapshot_dir[OPTION_TEXT_MAX];
    char suppressions[OPTION_TEXT_MAX];
    char skip[OPTION_TEXT_MAX];
    char event_log[OPTION_TEXT_MAX];
};

extern HIDDEN struct options options;

static inline bool options_ask_for_series(void) {
    return options.snapshot_every != OPTION_NEVER || options.snapshot_at_rss;
}

/* Sets the defaults, then applies `program_defaults` (which may be NULL), then SUMAC_OPTIONS.
 * Prints a warning for each bad setting. */
void options_load(const char *program_defaults);

/* Settings are separated by commas, by new lines, or by spaces before a KEY=. A value in quotes is
 * taken as it is, except that a doubled quote stands for one quote. */

/* Applies the settings to `into`, and calls `complain` for each that is wrong. Returns how many
 * were wrong. */
int options_parse(struct options *into, const char *settings,
                  void (*complain)(const char *message, void *context), void *context);

/* The options that the settings name, with a bit for each row of option_table. */
uint64_t options_named_in(const char *settings);
