/* Verifying everything now: guards, the quarantine and the heap's own structure. */
#pragma once

#include "os/base.h"

#include <sumac/extend.h>

enum { FINDING_SITES_MAX = 3, FINDINGS_SHOWN = 32 };

/* One fault, put into words. */
struct finding {
    char message[320]; /* one line */
    struct sumac_labelled_site sites[FINDING_SITES_MAX];
    size_t site_count;
};

/* Closes the gates to check, and with them open again calls `found` for the first FINDINGS_SHOWN
 * faults. Returns how many there are. Prints nothing and ignores on_error. */
size_t check_everything(void (*found)(const struct finding *finding, void *context), void *context);
