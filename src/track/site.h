/* Sites: a call stack and, if a macro recorded them, a file and line. They are numbered from 1 and
 * never change or go away, so reading needs no lock. Site 0 has no stack. */
#pragma once

#include "os/base.h"

struct site {
    const char *file; /* Sumac's own copy, or NULL */
    uint32_t line;
    uint32_t stack; /* in the depot; several sites may share one */
};

/* One more than the highest site. */
uint32_t site_count(void);
const struct site *site_get(uint32_t site);
