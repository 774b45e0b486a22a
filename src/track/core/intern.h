/* Interning: one permanent copy of each file name, site, hook and break. Looking one up takes no
 * lock. The lock that guards adding, `tables_lock`, also guards the tracker's other tables that
 * seldom change. */
#pragma once

#include "os/lock.h"

extern HIDDEN struct os_lock tables_lock;

/* The one copy of these bytes, or NULL if memory is exhausted. Call it without tables_lock. */
const void *intern(const void *bytes, size_t size);
const char *intern_text(const char *text);

/* A word beside an interned value, for its user. It starts as zero. */
_Atomic uint32_t *intern_word(const void *interned);
