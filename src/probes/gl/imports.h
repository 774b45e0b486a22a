/* Points the modules' imports of OpenGL at hooks. The probe cannot export those names instead: many
 * games have variables that are named like them, which the loader would then bind to code. */
#pragma once

#include <stdbool.h>

/* Deals with the modules that have been loaded since the last call. That may reset dlerror. */
void imports_hook_new_modules(void);

/* Whether the address is in a module's code. */
bool imports_is_code(const void *address);
