/* What only a module's file on disk can tell. Nothing here allocates, takes a lock or is a
 * cancellation point. */
#pragma once

#include "os/elf/symbols.h"

/* Writes the file's absolute path, or the best name there is, into PATH_MAX bytes. */
void module_file_path(const struct image *image, bool is_program, char *path);

/* Where .eh_frame is, in the file's own addresses, according to its section headers; or 0. */
uintptr_t module_file_eh_frame(const char *path);

/* Visits each symbol that the file's full table defines. False if the file is stripped, cannot be
 * read, or is no longer the one that was loaded. */
bool module_file_each_symbol(const char *path, const struct image *image, symbol_visitor *visit,
                             void *context);
