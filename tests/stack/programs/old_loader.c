/* This file takes the place of the library's loader.c, so that a scene can reach find_object. */
#include "old_loader.h"

#include "stack/modules/loader.c" /* NOLINT(bugprone-suspicious-include) */

void loader_use_old_interface(void) {
    find_object = NULL;
}
