/* Assertions on Sumac's own invariants, never on what the game does. SUMAC_ASSERTIONS is 2 in the
 * code that unit tests link, and 0 in the libraries unless the build option `assertions` is set. */
#pragma once

#include "os/output.h"

#ifndef SUMAC_ASSERTIONS
#define SUMAC_ASSERTIONS 0
#endif

/* A condition that is switched off is still compiled, so that it cannot go stale. */
#define ASSERT_AT_TIER(tier, condition, reason)                                                    \
    do {                                                                                           \
        if (SUMAC_ASSERTIONS >= (tier) && !(condition))                                            \
            os_fatal("internal error at %s:%d: %s", __FILE__, __LINE__, "expected that " reason);  \
    } while (0)

/* For a condition that takes a few instructions. */
#define ASSERT(condition, reason) ASSERT_AT_TIER(1, condition, reason)

/* For a condition that searches a bitmap, a tree or a list. */
#define ASSERT_COSTLY(condition, reason) ASSERT_AT_TIER(2, condition, reason)
