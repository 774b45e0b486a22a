/* The table of modules, and detecting when one has been unloaded. There is no lock.
 *
 * The loader always allocates between unmapping one module and mapping the next. So the table is
 * checked at each of the loader's allocations. That finds every unloaded module before another can
 * take its addresses, and other captures pay nothing.
 *
 * Without the shims, or below the level `leaks`, Sumac does not see the loader allocate. A module
 * that dlclose could remove is then marked `unloadable`, and nothing about its addresses is trusted
 * beyond the present capture. */
#pragma once

#include "os/elf/image.h"

#include <stdatomic.h>

/* Changes whenever an address may have come to mean other code. Relaxed: a thread can only return
 * through new code once the loader's own synchronisation has told it of that code. */
extern HIDDEN _Atomic uint32_t modules_epoch;

/* Each slot is set once, in order. Sequentially consistent. The first member of a struct module is
 * its stack_module. */
enum { MAX_MODULES = 16384 };
extern HIDDEN struct module *_Atomic module_table[MAX_MODULES + 1];

/* What is at a code address. */
struct code {
    struct image image;
    uint64_t module_hash;
    uintptr_t eh_frame; /* its address, only for an image with no .eh_frame_hdr; otherwise 0 */
    bool unloadable;
};

enum code_kind {
    CODE_IN_MODULE,
    CODE_GENERATED, /* in no module; of `code`, only `unloadable` is set */
    CODE_NONE,      /* among a module's data */
};

/* May ask the loader, so call it with no lock held. */
enum code_kind modules_code_at(uintptr_t address, struct code *code);

/* Returns the module that holds the call at pc - 1, and sets *offset to `pc` in that module's file.
 * Only modules that modules_code_at has seen are known. STACK_NO_MODULE if there is none. */
uint32_t modules_locate(uintptr_t pc, uintptr_t *offset);

/* Call it on each allocation by the loader. */
void modules_on_loader_call(void);

/* `watch` says whether modules_on_loader_call will be called from now on. The cached rules of every
 * module that could be unloaded are dropped. */
void modules_watch_loader(bool watch);

/* Call it in the child of a fork. */
void modules_after_fork(void);
