/* What the dynamic loader knows. Before glibc 2.35, asking it takes its lock, so never call
 * loader_find or loader_has with a lock held. Nothing here allocates. */
#pragma once

#include "stack/image.h"

/* Where the loader's own code is. Set by loader_start. */
extern HIDDEN uintptr_t loader_code_start, loader_code_size;

void loader_start(void);

/* Finds the file whose segments hold `address`. */
bool loader_find(uintptr_t address, struct image *image);

/* Whether any file is loaded at `address`. Safe while another thread unloads that file. */
bool loader_has(uintptr_t address);

/* True only for a file that can never be unloaded. */
bool loader_keeps(const struct image *image);

/* Call in the child of a fork. */
void loader_after_fork(void);

/* For tests: ask as on glibc 2.31 from now on. */
void loader_use_old_interface(void);
