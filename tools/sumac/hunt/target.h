/* The game that a hunt examines, and the child that the hunt started. They differ if the child is a
 * launcher. */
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

/* Forks a child whose standard input is a pipe, and calls `launch` in it. `launch` returns only on
 * failure. Once the program has started, this sets `to_game` to the pipe and returns 0. Otherwise
 * it returns the status that `launch` returned. */
int target_start(struct target *target, int (*launch)(int argc, char **argv), char **words,
                 int *to_game);

/* Chooses the game, unless `pid` is already set. The game is the process with the most heap in use
 * among the child and its descendants. */
bool target_choose(struct target *target, GError **error);

/* Raises the game's tracking to `level`, and tells the user. A higher level is left as it is. */
bool target_track(const struct target *target, enum level level, GError **error);

/* Whether the game is running. Until the game has been chosen, whether the child or any of its
 * descendants is. */
bool target_is_running(struct target *target);

/* Such as "The game was killed by signal 9 (Killed)." The caller frees it. */
char *target_describe_end(const struct target *target);

/* Sends a signal to the child and to the game, if the hunt started them. */
void target_signal(const struct target *target, int number);
