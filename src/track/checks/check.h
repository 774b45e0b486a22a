/* Checking the whole heap on request: guards, the quarantine and the heap's own structure. */
#pragma once

#include "heap/heap.h"
#include "track/errors/error.h"
#include "track/errors/notes.h"

/* Finding out how a block is damaged. It only reads, and has no state. */

/* For a tracked block that the heap has given out: a live one, or one in the quarantine. If it is
 * damaged, returns true and fills in all of the error but its context. */
bool damage_find(struct heap_block block, struct heap_error *error);

enum { CHECK_ERRORS_SHOWN = 32 };

typedef void check_found_fn(const struct note *notes, size_t count, void *context);

/* Stops the world to check. After resuming it, calls `found` for each of the first
 * CHECK_ERRORS_SHOWN errors that differ in their sites. Returns how many errors there are. Ignores
 * on_error. */
size_t check_everything(check_found_fn *found, void *context);

/* The same, but prints the errors and then acts as on_error says. */
size_t check_and_report(const void *caller);

/* Likewise, from an exit handler. It acts only after that handler has returned, so that the dump at
 * exit is not lost. */
void check_at_exit(void);
