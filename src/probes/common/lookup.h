/* Finds the game's own libraries' functions, past any wrapper of dlsym. Nothing here keeps a
 * library loaded, so that the game can still unload it. */
#pragma once

#include <dlfcn.h>

typedef void *dlsym_fn(void *handle, const char *name);

dlsym_fn *lookup_libcs_dlsym(void);
void *libc_dlsym(void *handle, const char *name);

/* In the library that holds an address, or one that it needs. NULL for the program itself. */
void *lookup_near(const char *name, const void *address);

/* What a call from `caller`, which may be NULL, would reach if this probe were not there. Failing
 * that it is in any library, since a tail call hides its caller. NULL if there is none. */
void *lookup_next(const char *name, const void *caller);
