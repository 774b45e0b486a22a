/* Verifying everything now: guards, the quarantine and the heap's own structure. */
#pragma once

#include "track/export/explain.h"

enum { CHECK_FAULTS_SHOWN = 32 };

typedef void check_found_fn(const struct export_note *notes, size_t count, void *context);

/* Closes the gates to check, and with them open again calls `found` for each of the first
 * CHECK_FAULTS_SHOWN faults that differ in their sites. Returns how many there are. Ignores
 * on_error. */
size_t check_everything(check_found_fn *found, void *context);

/* The same, but prints the faults and then acts as on_error says. */
size_t check_and_report(const void *caller);

/* Likewise, for damage to blocks that were never freed or are still in the quarantine. It acts only
 * once the caller, a handler of exit, has returned, so that the dump at exit is not lost. */
void check_at_exit(void);
