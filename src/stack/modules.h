/* The table of modules, and the knowledge of when one has gone.
 *
 * Between unmapping one module and mapping the next, the loader always allocates. So when Sumac is
 * the process's malloc, a look at the table on each of the loader's allocations finds every module
 * that has gone before another can take its place, and other captures pay nothing. Until the loader
 * has been seen to allocate, as it never is without the shims, a module that could be unloaded is
 * `fleeting`: nothing about its addresses may be trusted beyond the present capture.
 *
 * One lock guards changes. Reading needs none. */
#pragma once

#include "stack/image.h"

#include <stdatomic.h>

/* Changes whenever an address may have come to mean other code. Relaxed: a thread can only return
 * through new code once the loader's own synchronisation has told it of that code. */
extern HIDDEN _Atomic uint32_t modules_epoch;

/* What is at a code address. */
struct code {
    struct image image;
    uint64_t module_hash;
    uintptr_t eh_frame; /* only if the image has no index to it; otherwise, or if unknown, 0 */
    bool fleeting;
};

enum code_kind {
    CODE_IN_MODULE,
    CODE_GENERATED, /* in no module; of `code`, only `fleeting` is set */
    CODE_NONE,      /* among a module's data */
};

/* May ask the loader, so call it with no lock held. */
enum code_kind modules_code_at(uintptr_t address, struct code *code);

/* The module that modules_code_at last found just before `pc`, and `pc` within its file. */
uint32_t modules_locate(uintptr_t pc, uintptr_t *offset);

/* Call, with no lock held, on each allocation by the loader. */
void modules_on_loader_call(void);

void modules_before_fork(void);
void modules_after_fork(bool in_child);
