/* This process among those that inherit the same options. The first of them owns the files that
 * the options name. Set at start-up and after a fork, when there is one thread, so no lock. */
#pragma once

#include "os/text.h"

void family_start(void);

/* Lets the programs that this one starts know that they are not the first. */
void family_tell_children(void);

void family_after_fork(void);

bool family_is_first(void);

/* Whether this is a fork that has not run a new program. */
bool family_is_fork(void);

/* When this process started, in nanoseconds since 1970, and the time now. */
uint64_t family_started_ns(void);
uint64_t wall_clock_ns(void);

/* Adds the starting directory and a slash, unless the path is absolute. */
void family_add_base(struct text *text, const char *path);
