/* Reporting heap errors, each once, and acting as the option on_error says. There is no lock, and
 * nothing here is called with one held. */
#pragma once

#include "track/errors/message.h"

/* Prints the error and, unless it is only a warning, acts on it. */
void error_report(const struct heap_error *error);

/* The same for an error that is already in words. `what` tells errors at the same sites apart. */
void error_report_notes(const struct note *notes, size_t count, uint64_t what);

/* The two halves of a report. The first returns false for a repeat, which it does not print. */
bool error_print(const struct heap_error *error);
void error_act(void);

/* Says how many repeats were not printed. */
void errors_at_exit(void);
