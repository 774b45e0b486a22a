/* Points the modules' imports of OpenGL at hooks. The probe cannot export those names instead,
 * because many games have variables with the same names, which the loader would then bind to code.
 *
 * The loader still binds each import as it would without the probe, even if two libraries provide
 * OpenGL or one is opened with RTLD_DEEPBIND. The probe only wraps the result. New modules are
 * looked for at start-up, at each dlsym, and after each call about a display, such as a swap. So
 * the calls that a new library makes before then, as in its constructors, are not seen. */
#pragma once

#include <stdbool.h>

/* Hooks the imports of the modules that have been loaded since the last call. This may reset
 * dlerror. */
void imports_hook_new_modules(void);

/* Whether the address is in a module's code. */
bool imports_is_code(const void *address);
