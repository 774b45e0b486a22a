/* The state of `sumac top`, and the function that draws it. */
#pragma once

#include "commands/top_sites.h"
#include "format/control.h"

enum { HISTORY_SECONDS = 256 };

struct top {
    pid_t pid;
    char *command;
    struct symbols *symbols;
    struct control_reply totals;
    struct snapshot *summary;
    struct ranking *ranking; /* NULL until the first ranking after a flag */
    double allocations_per_second;
    gint64 totals_at, rank_due;
    char *message; /* the outcome of the last key, or why the view is stale */
    bool stale;

    double in_use[HISTORY_SECONDS], resident[HISTORY_SECONDS]; /* the newest last */
    size_t history_count;
    enum top_order order;
    char *chosen; /* the name of the site under the cursor, or NULL for the first */
    bool shows_stack;
};

/* Returns the index of the chosen site in the ranking. `top->ranking` must not be NULL. */
guint top_cursor(const struct top *top);

void top_draw(const struct top *top);
