/* The memory of the process in a core file: its mappings, and where to find their bytes. A core
 * lacks the modules' code and constants. They are read from the files at the same paths on this
 * machine, if the build ids match. */
#pragma once

#include "base/memory.h"
#include "binary/elf_file.h"
#include "outside/core/notes.h"

#include <link.h>

typedef struct contents Contents;

/* `segments` are the core's program headers, unchecked. `descriptor` is the file that `bytes` maps,
 * or -1. The bytes must outlast the result. */
struct contents *contents_new(GBytes *bytes, int descriptor, const GArray *segments,
                              const struct core_notes *notes);
void contents_free(struct contents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contents, contents_free)

struct memory_reader contents_memory(struct contents *contents);

/* Returns an array of struct mapping, in address order and not overlapping. */
const GArray *contents_mappings(const struct contents *contents);

/* Returns the file of the module at an address, if this machine has a file with the build id that
 * the core shows. Otherwise returns NULL. `base` is set to the address of the module's ELF
 * header. */
const struct elf_file *contents_module_at(struct contents *contents, uintptr_t address,
                                          uintptr_t *base);
