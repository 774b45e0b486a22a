/* A copy of a live process's memory. Each page is read when it is first asked for, or beforehand by
 * mirror_copy, and is then kept. Reading never makes an untouched anonymous page resident. */
#pragma once

#include "base/memory.h"

#include <glib.h>
#include <sys/types.h>

struct mirror;

/* The descriptors are of the process's mem and pagemap in /proc, and stay the caller's. `thread` is
 * one of the process's, for the faster process_vm_readv, or 0 if that call is not permitted. */
struct mirror *mirror_new(int memory, int pagemap, pid_t thread);
void mirror_free(struct mirror *mirror);

/* Forgets what was read, but keeps the memory that held it. The mappings, which are of struct
 * mapping, must last until the next call. */
void mirror_reset(struct mirror *mirror, const GArray *mappings);

struct memory_reader mirror_reader(struct mirror *mirror);

/* How many bytes mirror_copy would read. */
uint64_t mirror_measure(struct mirror *mirror);

/* Reads every page that the process has written and can read, on several threads. What is read
 * later is then only what does not change. The calling thread calls `gives_up`, unless that is
 * NULL, every few milliseconds. If that returns true the copy ends, and the mirror must be reset.
 */
void mirror_copy(struct mirror *mirror, bool (*gives_up)(void *context), void *context);
