/* Shows progress on one line of standard error, if that is a terminal and the work has lasted long
 * enough to notice. */
#pragma once

#include <stdint.h>

/* This reads the clock, so a tight loop should call it only once every PROGRESS_STEP items. `total`
 * is 0 if it is unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
enum { PROGRESS_STEP = 4096 };

void progress_clear(void);

/* For subcommands that draw on the terminal themselves, or that the library runs. */
void progress_disable(void);
