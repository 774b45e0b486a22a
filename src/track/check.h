/* Verifying everything now: guards, the quarantine and the heap's own structure. */
#pragma once

#include "track/export/explain.h"

enum { CHECK_FAULTS_SHOWN = 32 };

/* Closes the gates to check, and with them open again calls `found` for each of the first
 * CHECK_FAULTS_SHOWN faults. Returns how many there are. Prints nothing and ignores on_error. */
size_t check_everything(void (*found)(const struct export_note *notes, size_t count, void *context),
                        void *context);
