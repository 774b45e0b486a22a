/* The break: the one allocation, or kind of allocation, to stop at. There is no lock. */
#pragma once

#include "track/core/block.h"

/* Sets the break that the options ask for. */
void break_start(void);

/* `where` is as for the option `break`. NULL or "" removes the break. Returns false, after printing
 * the reason, if the break could not be set. */
bool break_set(const char *where, size_t expected_size);
bool break_is_set(void);

/* The next break that is set shows its stacks again, even if it is the same as an earlier one. */
void break_start_afresh(void);

/* Whether `where` names one allocation, which has been made already. */
bool break_is_past(const char *where);

/* Stops if this new block matches the break. */
void break_consider(const struct block *block);

/* A forked child does not repeat its parent's allocations, so it does not report a missed break. */
void break_after_fork(void);

/* Reports a break that was never reached, or the hits that were not shown. */
void break_at_exit(void);
