/* Finds damage in one block, and checks the whole heap on request: guards, the quarantine and the
 * heap's own structure. There is no state. */
#pragma once

#include "heap/heap.h"
#include "track/errors/error.h"
#include "track/errors/notes.h"

/* Examines a tracked block that is live or in the quarantine. If the block is damaged, returns true
 * and fills in all of `error` but its context. Nothing is written to the block. */
bool damage_find(struct heap_block block, struct heap_error *error);

enum { CHECK_ERRORS_SHOWN = 32 };

typedef void check_found_fn(const struct note *notes, size_t count, void *context);

/* Stops the world to check. After resuming it, calls `found` for each of the first
 * CHECK_ERRORS_SHOWN errors that differ in their sites. Returns how many errors there are. Ignores
 * on_error. */
size_t check_everything(check_found_fn *found, void *context);

/* Like check_everything, but prints the errors and then acts as on_error says. */
size_t check_and_report(const void *caller);

/* Like check_and_report, for an exit handler. The action of on_error waits until that handler has
 * returned, so that an abort loses neither the dump at exit nor the game's output. */
void check_at_exit(void);
