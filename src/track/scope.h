/* What a thread has asked to be true of its allocations for now. Only that thread touches it, and
 * it works with tracking off. */
#pragma once

#include "os/base.h"

struct scopes {
    uint32_t site;     /* used in place of the call stack, unless 0 */
    uint32_t tag;      /* below TAGS_MAX */
    uint32_t forever;  /* how many such scopes are open */
    uint32_t internal; /* likewise */
};

extern HIDDEN _Thread_local struct scopes scopes;

/* For running a callback of the game's, which must not inherit them. Assign the result back to
 * `scopes` afterwards. */
static inline struct scopes scopes_suspend(void) {
    struct scopes outer = scopes;
    scopes = (struct scopes){0};
    return outer;
}

static inline void restore_scopes(const struct scopes *saved) {
    scopes = *saved;
}

/* Puts the scopes back when the enclosing block ends, even if that is by an exception. */
#define KEEP_SCOPES()                                                                              \
    struct scopes kept_scopes __attribute__((cleanup(restore_scopes), unused)) = scopes
