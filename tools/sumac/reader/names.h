/* Reads the names that a snapshot has kept (format/names.h) into its modules. naming.h writes
 * them. */
#pragma once

#include "reader/snapshot.h"
#include "symbols/symbols.h"

/* For a module with no build id, returns its file's modification time, as saved with the names.
 * Otherwise returns 0. */
uint64_t names_module_time(const struct snapshot *snapshot, size_t module);

/* `modules` is indexed like the snapshot's modules. The names are copied, so they outlive the
 * snapshot. */
void names_read(const struct snapshot *snapshot, struct symbols *symbols,
                struct module *const *modules);
