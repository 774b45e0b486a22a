/* For a name that Sumac passes through: its next definition, which is libc's or another preload's.
 */
#pragma once

#include "os/output.h"

#include <dlfcn.h>

static inline void *next_definition(const char *name) {
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        os_fatal("cannot find %s in libc. Sumac needs a dynamically linked glibc.", name);
    return function;
}
