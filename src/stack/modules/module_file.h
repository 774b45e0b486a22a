/* What only a module's file on disk can tell. Nothing here allocates, takes a lock or is a
 * cancellation point. */
#pragma once

#include "os/elf/image.h"

/* Writes the file's absolute path, or the best name there is, into PATH_MAX bytes. */
void module_file_path(const struct image *image, bool is_program, char *path);

/* Where .eh_frame is, in the file's own addresses, according to its section headers; or 0. */
uintptr_t module_file_eh_frame(const char *path);
