/* Asks the dynamic loader which file is at an address. Nothing here allocates.
 *
 * The holder of the loader's lock may be waiting for a thread that is allocating. So files are
 * found without that lock: by _dl_find_object, or before glibc 2.35 by reading the loader's list,
 * which costs up to one system call for each loaded file. The lock is taken only as a last resort,
 * for a file whose headers are not at its start, and never in a forked child. Never call
 * loader_find with a lock held. */
#pragma once

#include "os/elf/image.h"

/* Where the loader's own code is. Set by loader_start. */
extern HIDDEN uintptr_t loader_code_start, loader_code_size;

void loader_start(void);

/* Finds the file whose segments hold `address`. */
bool loader_find(uintptr_t address, struct image *image);

/* Whether a file that began at `start` may still be there. Safe while it is being unloaded. */
bool loader_may_have(uintptr_t start);

/* True only for a file that can never be unloaded. */
bool loader_is_permanent(const struct image *image);

/* Call in the child of a fork. */
void loader_after_fork(void);
