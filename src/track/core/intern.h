/* Interning: one permanent copy of each file name, site, hook and break. It takes no lock. */
#pragma once

#include "os/lock.h"

/* Guards changes to flags, tags, hooks and callbacks. No call to the heap takes this lock. fork
 * does not take it either, so each change must be published by one atomic store, or a child could
 * see half of the change. */
extern HIDDEN struct os_lock tables_lock;

/* The one copy of these bytes, or NULL if memory is exhausted. */
const void *intern(const void *bytes, size_t size);
const char *intern_text(const char *text);

/* A word that is stored with an interned value, for the caller's own use. It starts as 0. */
_Atomic uint32_t *intern_word(const void *interned);
