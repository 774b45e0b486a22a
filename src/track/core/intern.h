/* Interning: one permanent copy of each file name, site, hook and break. It takes no lock. */
#pragma once

#include "os/lock.h"

/* Keeps apart the threads that add or change flags, tags, hooks and callbacks. No call to the heap
 * takes it. A fork does not either, so each change must be published by one atomic store. */
extern HIDDEN struct os_lock tables_lock;

/* The one copy of these bytes, or NULL if memory is exhausted. */
const void *intern(const void *bytes, size_t size);
const char *intern_text(const char *text);

/* A word beside an interned value, for its user. It starts as zero. */
_Atomic uint32_t *intern_word(const void *interned);
