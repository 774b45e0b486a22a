/* What the process inherited: its environment and its user. Nothing here uses the heap. */
#pragma once

#include "base/array.h"
#include "base/text.h"

/* The value of an environment variable, even before libc has set environ. False if it is not set
 * or the program is setuid. */
bool os_environment(const char *name, struct text *value);

/* Puts `prefix` before the variable's value, for the programs that this one starts. Call it while
 * there is one thread. */
void os_environment_prepend(const char *name, const char *prefix);

/* Appends each entry that starts with none of the prefixes, and then a NULL. */
void os_environment_copy(struct array *copy, const char *const *prefixes, size_t count);

/* Whether the program runs with more privilege than its user has. */
bool os_is_setuid(void);
unsigned os_user_id(void);
