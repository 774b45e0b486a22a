/* The commands that a hunt prints for the user to paste into a shell. */
#pragma once

#include "report/analysis.h"

#include <sys/types.h>

/* How to start the game again. */
struct replay {
    char *directory; /* where to start the game; NULL for the current directory */
    char **settings; /* the arguments of --set, or NULL */
    char **command;  /* NULL-terminated */
};

/* Reads a running game's directory and arguments. */
struct replay replay_of_process(pid_t pid);
void replay_clear(struct replay *replay);

/* Prints the commands that break on the row's allocation: in a new run, and in the process
 * `running` unless that is 0. */
void replay_print_breaks(const struct replay *replay, const struct analysis *analysis,
                         const struct group *row, pid_t running);

/* Quotes the text as one word for a shell, in a form that is safe to print. The caller frees it. */
char *shell_word(const char *text);
