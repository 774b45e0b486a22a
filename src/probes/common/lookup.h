/* Finds functions in the game's libraries, bypassing any wrapper of dlsym, including the OpenGL
 * probe's. Nothing here keeps a library loaded, so the game can still unload it. There is no
 * lock. */
#pragma once

#include <dlfcn.h>

typedef void *dlsym_fn(void *handle, const char *name);

/* The address of libc's own dlsym, and a call to it. */
dlsym_fn *lookup_libcs_dlsym(void);
void *libc_dlsym(void *handle, const char *name);

/* Looks `name` up in the library that holds `address`, and in the libraries that it needs. Returns
 * NULL if `address` is in the program itself, or if the function found is this probe's. */
void *lookup_near(const char *name, const void *address);

/* Returns the function that a call to `name` from `caller` would reach if this probe were not
 * there. `caller` may be NULL. If that finds nothing, every library is searched, since a tail call
 * hides its real caller. Returns NULL if no library has the name. */
void *lookup_next(const char *name, const void *caller);
