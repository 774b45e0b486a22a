/* What operator new needs of the C++ runtime. The shared library finds a runtime when the need
 * arises (cxx_runtime/shared.c); the archive links to the program's (archive.cpp). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How size_t is spelt in a mangled name. */
#if __SIZEOF_SIZE_T__ == 8
#define SIZE_T "m"
#else
#define SIZE_T "j"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the new-handler, or throws bad_alloc if there is none. */
void cxx_handle_failure(const void *caller);

/* Calls the program's throwing operator new, and returns NULL if it throws. `alignment` is 0 for
 * the forms that take none. */
void *cxx_new_or_null(size_t size, size_t alignment, bool array, const void *caller);

#ifdef __cplusplus
}
#endif
