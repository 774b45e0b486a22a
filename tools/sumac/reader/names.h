/* Gives the names that a snapshot has kept (format/names.h) to its modules. */
#pragma once

#include "reader/snapshot.h"
#include "symbols/symbols.h"

/* When the file of a module with no build id was modified, if the snapshot has its names; or 0. */
uint64_t names_module_time(const struct snapshot *snapshot, size_t module);

/* `modules` is by the snapshot's index. The names outlive the snapshot. */
void names_read(const struct snapshot *snapshot, struct symbols *symbols,
                struct module *const *modules);
