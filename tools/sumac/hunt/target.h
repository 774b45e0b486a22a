/* The process that a hunt looks at, and the child that the hunt started to get it. */
#pragma once

#include "format/level.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct target {
    pid_t pid;   /* of the game; 0 until one of the child's processes has been chosen */
    pid_t child; /* the game or its launcher; 0 if the game was already running */
    bool child_has_ended;
    int status; /* from waitpid, of the game or else of the child; -1 if unknown */
};

/* Calls `launch`, which returns only on failure, in a child whose standard input is a pipe. Returns
 * 0 and sets `to_game` once the program has started, or else the status that `launch` gave. */
int target_start(struct target *target, int (*launch)(int argc, char **argv), char **words,
                 int *to_game);

/* Sets `pid`, unless it is set, to the process under the child that has most heap in use. */
bool target_choose(struct target *target, GError **error);

/* Raises the game's tracking to `level`, and says so. A higher level stays. */
bool target_track(const struct target *target, enum level level, GError **error);

/* Until the game has been chosen, whether any process that the child started is left. */
bool target_is_running(struct target *target);

/* Such as "The game was killed by signal 9 (Killed)." The caller frees it. */
char *target_describe_end(const struct target *target);

/* Sends a signal to the child and to the game, if the hunt started them. */
void target_signal(const struct target *target, int number);
