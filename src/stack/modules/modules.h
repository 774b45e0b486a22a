/* The table of modules, and detecting when one has been unloaded.
 *
 * The loader always allocates between unmapping one module and mapping the next. So when Sumac is
 * the process's malloc, checking the table at each of the loader's allocations finds every unloaded
 * module before another can take its addresses, and other captures pay nothing. Without the shims,
 * or below the level `leaks`, Sumac does not see the loader allocate. Until it does, a module that
 * dlclose could remove is marked `unloadable`, and nothing about its addresses is trusted beyond
 * the present capture.
 *
 * There is no lock. */
#pragma once

#include "os/elf/image.h"

#include <stdatomic.h>

/* Changes whenever an address may have come to mean other code. Relaxed: a thread can only return
 * through new code once the loader's own synchronisation has told it of that code. */
extern HIDDEN _Atomic uint32_t modules_epoch;

/* Each slot is set once, in order. Sequentially consistent. A module starts with its stack_module.
 */
enum { MAX_MODULES = 16384 };
extern HIDDEN struct module *_Atomic module_table[MAX_MODULES + 1];

/* What is at a code address. */
struct code {
    struct image image;
    uint64_t module_hash;
    uintptr_t eh_frame; /* only if the image has no index to it; otherwise, or if unknown, 0 */
    bool unloadable;
};

enum code_kind {
    CODE_IN_MODULE,
    CODE_GENERATED, /* in no module; of `code`, only `unloadable` is set */
    CODE_NONE,      /* among a module's data */
};

/* May ask the loader, so call it with no lock held. */
enum code_kind modules_code_at(uintptr_t address, struct code *code);

/* The module that modules_code_at last found just before `pc`, and `pc` within its file. */
uint32_t modules_locate(uintptr_t pc, uintptr_t *offset);

/* Call it on each allocation by the loader. */
void modules_on_loader_call(void);

/* Says whether that will be done from now on, and forgets what was trusted so far. */
void modules_watch_loader(bool watch);

/* For the child. */
void modules_after_fork(void);
