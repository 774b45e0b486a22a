/* This process's place in the tree of processes that inherit the same options. The first process of
 * the tree owns the files that the options name. The state is set at start-up and after a fork,
 * when there is one thread, so there is no lock. */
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

/* Whether this process is a shell, or one of the tools that scripts run. With `may_be_tool`, the
 * caller allows that the game itself is such a tool, and only a shell counts. */
bool process_is_launcher(bool may_be_tool);

/* When this process started, in nanoseconds since 1970. */
extern HIDDEN uint64_t process_started_ns;

/* The directory in which the program started. */
extern HIDDEN char process_starting_directory[];

/* Adds a path, made absolute from the directory in which the program started. */
void process_add_absolute_path(struct text *text, const char *path);

/* Adds the absolute path of the file that an option such as event_log names in this process. %p in
 * `pattern` becomes the pid. If there is no %p, every process but the first adds ".PID". */
void process_add_output_path(struct text *path, const char *pattern);
