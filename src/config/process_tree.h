/* This process's place in the tree of processes that inherit the same options. The first of them
 * owns the files that the options name. The state is set at start-up and after a fork, when there
 * is one thread, so there is no lock. */
#pragma once

#include "base/text.h"

/* False in a child that track_children=0 leaves untracked. It works before process_tree_start. */
bool process_tree_may_track(void);

void process_tree_start(void);
void process_tree_after_fork(void);

/* Lets the programs that this one starts know that they are not the first. */
void process_tree_tell_children(void);

bool process_is_first(void);

/* Whether this is a fork that has not run a new program. */
bool process_is_fork(void);

/* Whether this is a shell, or one of the tools that scripts run. `may_be_tool` lets a tool be the
 * game. */
bool process_is_launcher(bool may_be_tool);

/* When this process started, in nanoseconds since 1970. */
extern HIDDEN uint64_t process_started_ns;

/* The directory in which the program started. */
extern HIDDEN char process_starting_directory[];

/* Adds a path, made absolute from the directory in which the program started. */
void process_add_absolute_path(struct text *text, const char *path);

/* Adds the file that an option such as event_log names in this process: an absolute path, with %p
 * filled in, or with ".PID" added in a child if there is no %p. */
void process_add_output_path(struct text *path, const char *pattern);
